from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine import dispatch
from jobs.errors import Refusal
from jobs.intake.forecast import Forecaster
from jobs.intake.importer import Importer
from jobs.intake.readers import open_reader
from jobs.intake.report import Report
from jobs.intake.tasks import importer_for
from jobs.models import Action, Event, Pipeline
from jobs.pipelines.bound import current
from repair.actions.returned_rows import ReturnedRows


def import_pages(
    actor: Actor,
    pipeline: Pipeline,
    path: Path,
    *,
    dry_run: bool = False,
    hold: bool = False,
    partial: bool = False,
    forecaster: Forecaster | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """Import a file or a folder into a pipeline.

    With `hold`, the jobs of new and changed rows wait until someone releases them. With `partial`,
    the file has only some of the rows, so none has gone.
    """
    ways = {"dry_run": dry_run, "hold": hold, "partial": partial}
    importer = importer_for(pipeline, actor, forecaster=forecaster, **ways)
    for total in importing(importer, path):
        on_progress(importer.report.rows, total)
    return importer.report


def importing(importer: Importer, path: Path) -> Iterator[int]:
    """Import, and yield the number of rows after each chunk, for a caller that takes its time."""
    pipeline, actor, report = importer.pipeline, importer.actor, importer.report
    actor.require(Ability.REPAIR)
    check_takes_imports(pipeline)
    importer.source = path.resolve().name
    reader = open_reader(path, importer.definition)
    reader.check()
    if reader.corrects:
        importer = ReturnedRows.instead_of(importer)
    else:
        actor.require(Ability.MANAGE)
    began = {"after_event": Event.objects.order_by("id").values_list("id", flat=True).last() or 0}
    yield reader.total
    for _ in importer.chunks(reader):
        yield reader.total
    if not importer.dry_run and (report.created or report.updated):
        counts = {name: count for name, count in asdict(report).items() if isinstance(count, int)}
        reason = f"{report.created:,} new and {report.updated:,} changed, from {path.name}."
        if importer.hold:
            reason += " They wait for their launch."
        subject = f"pipeline {pipeline}"
        Event.log(Action.IMPORTED, actor, subject=subject, reason=reason, detail=counts | began)
        dispatch.wake_workers()


def check_takes_imports(pipeline: Pipeline) -> None:
    if pipeline.removed:
        raise Refusal(f"The pipeline {pipeline} was removed. Apply it again to bring it back.")
    if current(pipeline).site.runs_elsewhere:
        raise Refusal(
            f"The pipeline {pipeline} runs elsewhere, and takes only reports of failures."
        )


def check_has_pages(pipeline: Pipeline) -> None:
    check_takes_imports(pipeline)
    if pipeline.is_task:
        raise Refusal(f"{pipeline.label} is a task for live pages, and has no pages of its own.")
