"""Tries an edit of a pipeline on its failed jobs and its live pages, in memory."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, dataclass

from django.db.models import QuerySet

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.fields import STANDARD_LABELS, is_internal
from jobs.engine.preview import Claims, Preview, preview
from jobs.errors import did_you_mean
from jobs.intake import rekeying
from jobs.models import Job, Pipeline
from jobs.models.event import Change, changes_between
from jobs.models.page import LIVE
from jobs.pipelines.bound import current
from jobs.planning.plan import Plan
from jobs.policy.reviewers import understaffed
from jobs.publishing import revisions
from jobs.values import as_text
from repair.actions.edit_pipeline import Edit
from repair.actions.save_pipeline import as_proposed
from repair.queries import queue

SAMPLE = 100
ROWS_LOOKED_AT = 200
SHOWN = ("title", "seo_title", "description", "html", "site_fields", "structured_data")


@dataclass(frozen=True)
class LivePage:
    job: Job
    problem: str
    changes: list[Change]


@dataclass(frozen=True)
class Effect:
    failed: int
    tried: list[tuple[Job, str, str]]
    """Each job, the path that it would have, and what would still be wrong, if anything."""
    live: int
    live_tried: list[LivePage]
    warnings: list[str]
    notes: list[str]

    @property
    def passing(self) -> int:
        return sum(not problem for _, _, problem in self.tried)

    @property
    def stopping(self) -> list[LivePage]:
        return [each for each in self.live_tried if each.problem]

    @property
    def changing(self) -> list[LivePage]:
        return [each for each in self.live_tried if each.changes and not each.problem]


def effect_of(actor: Actor, pipeline: Pipeline, edit: Edit) -> Effect:
    """Try an edit on the most urgent failed jobs and the newest live pages. Nothing is stored."""
    proposed = edited(actor, pipeline, edit)
    failed, live = Job.objects.in_repair().filter(pipeline=pipeline), live_jobs(pipeline)
    return Effect(
        failed.count(),
        list(_on_failed_jobs(failed, proposed)),
        live.count(),
        [_on_live_page(job, proposed) for job in _loaded(live).order_by("-page")[:SAMPLE]],
        [*unknown_fields(proposed), *understaffed(current(proposed).definition)],
        list(_notes(pipeline, proposed, has_live_pages=live.exists())),
    )


def edited(actor: Actor, pipeline: Pipeline, edit: Edit) -> Pipeline:
    actor.require(Ability.MANAGE)
    return as_proposed(pipeline, edit.applied_to(pipeline), current(pipeline).site)


def preview_under(proposed: Pipeline, job: Job, claims: Claims | None = None) -> Preview:
    job.pipeline = job.page.pipeline = proposed
    return preview(Plan.load(job), claims=claims)


def live_jobs(pipeline: Pipeline) -> QuerySet[Job]:
    return pipeline.jobs.filter(page__visibility__in=LIVE).newest_of_their_pages()


def columns_of(pipeline: Pipeline) -> list[str]:
    """Return the fields that its latest pages have come with."""
    sources = pipeline.pages.order_by("-id").values_list("source", flat=True)[:ROWS_LOOKED_AT]
    return list({name: None for source in sources for name in source if not is_internal(name)})


def unknown_fields(pipeline: Pipeline) -> Iterator[str]:
    definition = current(pipeline).definition
    return no_page_has([*definition.used_fields, *definition.required], [pipeline])


def no_page_has(names: Iterable[str], pipelines: Collection[Pipeline]) -> Iterator[str]:
    """Warn of each field that none of the latest pages of these pipelines has."""
    columns = [name for each in pipelines for name in columns_of(each)]
    written = [name for each in pipelines for step in current(each).steps for name in step.writes]
    known = {*columns, *STANDARD_LABELS, *written, "page_url"}
    for name in dict.fromkeys(names) if columns else ():
        if name not in known and not is_internal(name):
            yield f"No page has a field “{name}”.{did_you_mean(name, known, cutoff=0.7)}"


def _loaded(jobs: QuerySet[Job]) -> QuerySet[Job]:
    return jobs.select_related("page", "pipeline", "failure")


def _on_failed_jobs(failed: QuerySet[Job], proposed: Pipeline) -> Iterator[tuple[Job, str, str]]:
    claims: Claims = {}
    for job in _loaded(failed).order_by(*queue.ORDER)[:SAMPLE]:
        result = preview_under(proposed, job, claims)
        path = as_text(result.fields.get("path"))
        problem = result.problems[0].message if result.problems else ""
        if not problem and job.failure and job.failure.step not in result.tried:
            problem = f"It stopped for another reason: {job.failure.message}"
        yield job, path, problem


def _on_live_page(job: Job, proposed: Pipeline) -> LivePage:
    """Say what the edit itself does to a page, apart from what its open job would change."""
    live = revisions.live_revision(job.page)
    assert live
    now = preview(Plan.load(job)).content if job.is_open else revisions.content_of(live)
    result = preview_under(proposed, job)
    old, new = ({n: asdict(each)[n] for n in SHOWN} for each in (now, result.content))
    problem = result.problems[0].message if result.problems else ""
    return LivePage(job, problem, changes_between(old, new))


def _notes(pipeline: Pipeline, proposed: Pipeline, *, has_live_pages: bool) -> Iterator[str]:
    old, new = current(pipeline).definition, current(proposed).definition
    if rekeyed := len(rekeying.new_keys(pipeline, new)):
        yield f"Pages that get a new key, so that the next import finds them: {rekeyed:,}."
    if has_live_pages and old.templates.get("path") != new.templates.get("path"):
        yield (
            "A new URL path template moves no live page. Once it is saved, this screen offers the "
            "batch that does."
        )
    if set(old.gates) - set(new.gates) and pipeline.jobs.open().exists():
        yield "Open jobs keep their reviews. A lead can drop one in a job's assignment."
    if has_live_pages and set(new.gates) - set(old.gates):
        yield "Live pages stay live, and face the new review with their next change."
