"""Works on uploaded files, in a scheduler pass: dry runs for the preview, then the import.

A file is read as a stream, whose place is kept in this process between passes. If the process
dies, another starts from the top, where rows that were imported are found unchanged.
"""

import logging
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from django.db import OperationalError
from django.db.models import F, Max
from django.utils import timezone

from jobs.accounts.actors import PULL, Actor
from jobs.content.fields import field_name, is_internal
from jobs.errors import Refusal
from jobs.intake.brake import Brake
from jobs.intake.forecast import Forecast, Forecaster
from jobs.intake.importer import Importer
from jobs.intake.readers import open_reader
from jobs.intake.rows import PAGE_COLUMN, Column
from jobs.intake.sheet_readers import sheets_of
from jobs.intake.tasks import importer_for
from jobs.models import Upload, UploadPart
from jobs.pipelines.schema import PipelineDefinition
from jobs.values import clean_text
from repair.actions.import_pages import importing
from repair.actions.start_pipeline import Draft, unsaved_pipeline
from repair.imports import gone
from repair.imports.drafts import first_guess
from repair.queries.pulls import pulls_of

logger = logging.getLogger(__name__)

PART_BYTES = 1_000_000
SECONDS_PER_PASS = 1.0
SECONDS_IN_A_REQUEST = 1.5
SILENT_FOR = timedelta(minutes=2)  # Longer than it takes to look through the largest file.
KEPT_FOR = timedelta(days=7)
LONGEST_EXAMPLE = 80
State = Upload.State

Progress = Generator[dict[str, Any], None, None]
_under_way: dict[tuple[int, int], Progress] = {}


def advance_uploads() -> int:
    due = Upload.objects.filter(due_at__lte=timezone.now()).exclude(state=State.FETCHING)
    for upload in due.order_by("id")[:5]:
        if work := take_up(upload):
            _under_way[upload.pk, upload.turn] = work
    busy = dict(_under_way)
    for (upload_id, turn), work in busy.items():
        if not go_on(upload_id, turn, work, SECONDS_PER_PASS / len(busy)):
            del _under_way[upload_id, turn]
    return len(busy)


def forget_uploads() -> int:
    old = Upload.objects.filter(created_at__lt=timezone.now() - KEPT_FOR, due_at=None)
    # A pipeline's newest pull times the next, and the newest with a file is what that is held to.
    pulls = Upload.objects.filter(is_pull=True).values("pipeline", "state")
    newest = pulls.annotate(newest=Max("id")).values("newest")
    unused = old.exclude(state=State.DONE).exclude(pk__in=newest)
    return unused.delete()[0] if unused.exists() else 0


def store(upload: Upload, file: IO[bytes]) -> None:
    """Store a file, a part a transaction, so that a large one keeps no other writer waiting."""
    while data := file.read(PART_BYTES):
        upload.parts.create(data=data)


def claim(upload: Upload) -> bool:
    """Keep other processes off an upload for a while, unless one has changed it since."""
    same = Upload.objects.filter(pk=upload.pk, turn=upload.turn)
    upload.turn += 1
    return bool(same.update(turn=F("turn") + 1, due_at=timezone.now() + SILENT_FOR))


def take_up(upload: Upload) -> Progress | None:
    return _work(upload) if claim(upload) else None


def preview_now(upload: Upload) -> None:
    """Preview a small file in this process. A forecast that takes long is left to the scheduler."""
    work = take_up(upload)
    if work and go_on(upload.pk, upload.turn, work, SECONDS_IN_A_REQUEST, until_ready=True):
        work.close()
        Upload.objects.filter(pk=upload.pk, turn=upload.turn).update(due_at=timezone.now())


def go_on(
    upload_id: int, turn: int, work: Progress, seconds: float, *, until_ready: bool = False
) -> bool:
    """Work on an upload for a while. Say whether there is more to do, and it is still ours.

    With `until_ready`, only the forecast is cut short.
    """
    ours, deadline = Upload.objects.filter(pk=upload_id, turn=turn), time.monotonic() + seconds
    try:
        for values in work:
            if not ours.update(**{"due_at": timezone.now() + SILENT_FOR} | values):
                break
            if values.get("state") == State.DONE:
                UploadPart.objects.filter(upload=upload_id).delete()
            if "due_at" in values:
                break
            if time.monotonic() > deadline and (values.get("forecast") or not until_ready):
                return True
    except OperationalError:
        logger.warning("Upload %s lost the database, and will be taken up again.", upload_id)
    except Exception as error:
        if not isinstance(error, Refusal):
            logger.exception("Upload %s could not be read.", upload_id)
        why = str(error) if isinstance(error, Refusal) else "Mendery met an unexpected error."
        ours.update(state=State.REFUSED, refusal=clean_text(why), due_at=None)
    work.close()
    return False


def definition_for(upload: Upload) -> PipelineDefinition:
    """Return the pipeline's definition as it will be once the import saves how the file is read."""
    stored = upload.pipeline.definition if upload.pipeline else {"site": "", "seo": True}
    if upload.pipeline is None and "templates" in upload.draft:
        stored = {**stored, **Draft(**upload.draft).table({})}
    source = stored.get("source", {}) | upload.reading
    return PipelineDefinition.model_validate(stored | {"source": source})


def is_of_failing_rows(upload: Upload) -> bool:
    with _as_file(upload) as path, suppress(Refusal):
        columns = open_reader(path, definition_for(upload)).columns()
        return any(column.field == PAGE_COLUMN for column in columns)
    return False


def _work(upload: Upload) -> Progress:
    """Yield the upload's columns as they change. `due_at` is among them once nothing is left."""
    with _as_file(upload) as path:
        if upload.state not in (State.READY, State.IMPORTING):
            yield from _previewed(upload, path)
        if upload.state == State.IMPORTING:
            yield from _counted(upload, path, State.DONE)
        elif upload.state == State.READY and upload.forecast:
            yield from _foretold(upload, path)


def _previewed(upload: Upload, path: Path) -> Progress:
    yield _noted(upload, sheets=sheets_of(path), report={}, examples=[], forecast={}, samples=[])
    if upload.pipeline is None and "templates" not in upload.draft:
        yield _noted(upload, **first_guess(upload, path))
    yield {"columns": list(map(_shown, open_reader(path, definition_for(upload)).columns()))}
    if upload.pipeline or upload.draft.get("site") or upload.draft.get("base_url"):
        yield from _counted(upload, path, State.READY)
    else:
        yield {"state": State.NEEDS_PIPELINE, "due_at": None}


def _counted(upload: Upload, path: Path, end: State) -> Progress:
    importer, total = _importer(upload, dry_run=end == State.READY), 0
    report, pipeline = importer.report, importer.pipeline
    yield _noted(upload, begun_at=timezone.now())
    importer.forecaster = brake = Brake(pipeline) if upload.is_pull and importer.dry_run else None
    for total in importing(importer, path):
        yield {"total": total, "report": asdict(report)}
    for _ in gone.decide(importer, upload.created_at) if upload.is_pull and not brake else ():
        yield {}
    examples = [asdict(each) for group in importer.examples.values() for each in group]
    ended: dict[str, Any] = {"state": end, "report": asdict(report), "examples": examples}
    if end == State.READY:
        forecast = Forecast(complete=not (report.created or report.updated))
        ended["forecast"] = {} if pipeline.is_task else asdict(forecast)
    ended["version_id"] = pipeline.current_id
    if brake:
        ended |= _weighed(upload, importer, brake)
    is_over = ended["state"] != State.IMPORTING and ended.get("forecast", {}).get("complete", True)
    yield _noted(upload, **ended) | ({"due_at": None} if is_over else {})


def _weighed(upload: Upload, importer: Importer, brake: Brake) -> dict[str, Any]:
    """Replace the pulls before this one. It goes on by itself if it would do little harm."""
    earlier = pulls_of(importer.pipeline).filter(pk__lt=upload.pk)
    earlier.filter(state=State.READY).update(state=State.REPLACED, turn=F("turn") + 1, due_at=None)
    UploadPart.objects.filter(upload__in=earlier).delete()
    accepted = earlier.filter(state=State.DONE).first()
    names = sorted(name for name in importer.names if not is_internal(name))
    left_out = [name for name, field in importer.definition.source.columns.items() if not field]
    lost = [n for n in (accepted.names if accepted else ()) if n not in (*names, *left_out)]
    columns = {"names": names, "brake": list(brake.reasons(lost, importer.absences.leaving))}
    is_in_hand = columns["brake"] or upload.author_id
    return columns if is_in_hand else columns | {"state": State.IMPORTING, "forecast": {}}


def _foretold(upload: Upload, path: Path) -> Progress:
    importer = _importer(upload, dry_run=True)
    importer.forecaster = forecaster = Forecaster(importer.pipeline)
    for _ in importing(importer, path):
        yield {"forecast": asdict(forecaster.forecast), "samples": forecaster.samples}
    yield {"forecast": asdict(forecaster.forecast), "due_at": None}


def _importer(upload: Upload, *, dry_run: bool) -> Importer:
    actor = Actor.of(upload.author) if upload.author and not upload.is_pull else PULL
    ways = {"dry_run": dry_run, "hold": upload.hold, "partial": upload.partial}
    if upload.pipeline is None:
        pipeline = unsaved_pipeline(actor, Draft(**upload.draft), upload.reading)
        return importer_for(pipeline, actor, **ways)
    return importer_for(upload.pipeline, actor, definition=definition_for(upload), **ways)


def _noted(upload: Upload, **columns: Any) -> dict[str, Any]:
    vars(upload).update(columns)
    return columns


def _shown(column: Column) -> dict[str, Any]:
    examples = [clean_text(text, LONGEST_EXAMPLE) for text in column.examples]
    heading = clean_text(column.heading.strip(), LONGEST_EXAMPLE)
    return {
        "heading": heading,
        "name": field_name(column.heading),
        "field": column.field,
        "examples": examples,
    }


@contextmanager
def _as_file(upload: Upload) -> Iterator[Path]:
    with TemporaryDirectory(prefix="mendery-") as folder:
        path = Path(folder, upload.name)
        with path.open("wb") as file:
            for part in list(upload.parts.order_by("id").values_list("id", flat=True)):
                file.write(upload.parts.values_list("data", flat=True).get(pk=part))
        yield path
