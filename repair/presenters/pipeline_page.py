"""What a pipeline's screen shows beside its form."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from jobs.content.paths import BadPath, clean_path
from jobs.models import Job, Pipeline
from jobs.pipelines import templates
from jobs.pipelines.bound import current
from jobs.planning.plan import Plan
from jobs.sdk import StepError
from jobs.values import Fields
from repair.actions.try_pipeline import SAMPLE, live_jobs, preview_under, unknown_fields
from repair.presenters.reader import reader_html

ROWS_OFFERED = 25


def rows_of(pipeline: Pipeline, first: Job | None) -> list[Job]:
    """List the jobs whose pages can be shown under the templates, with this one first."""
    pages = pipeline.pages.order_by("id").values("id")[:ROWS_OFFERED]
    jobs = Job.objects.filter(page__in=[page["id"] for page in pages]).newest_of_their_pages()
    own = [first] if first and first.pipeline_id == pipeline.pk else []
    return list(dict.fromkeys([*own, *jobs.select_related("page").order_by("page")]))


def sample_context(proposed: Pipeline, job: Job | None) -> dict[str, Any]:
    if job is None or current(proposed).site.runs_elsewhere or proposed.is_task:
        return {}
    result, definition = preview_under(proposed, job), current(proposed).definition
    plan = result.plan
    rendered, kept = _by_the_template(plan, result.fields)
    return {
        "preview": result,
        "reader_html": reader_html(result.content),
        "unknown": list(unknown_fields(proposed)),
        "edited_fields": [plan.label_of(n) for n in plan.overrides if n in definition.templates],
        "would_be": kept if job.page.path not in ("", kept) else "",
        "not_kept": rendered if rendered != kept else "",
    }


def _by_the_template(plan: Plan, fields: Fields) -> tuple[str, str]:
    """Return the path that the template gives a page, and what its site would make of that."""
    definition = plan.pipeline.definition
    with suppress(KeyError, StepError, BadPath):
        given = {**fields, **definition.slug_rules}
        path = clean_path(templates.render("path", definition.templates["path"], given))
        return path, plan.pipeline.site.fit_path(path, fields)
    return "", ""


def _may_have_pages_to_move(pipeline: Pipeline) -> bool:
    jobs = list(live_jobs(pipeline).select_related("page", "pipeline")[:SAMPLE])
    return len(jobs) == SAMPLE or any(
        _by_the_template(plan, plan.fields())[1] not in ("", plan.job.page.path)
        for plan in map(Plan.load, jobs)
    )


def batches_for(pipeline: Pipeline) -> list[tuple[str, str]]:
    """List the batches that bring a pipeline's pages in line with it, each with its address."""

    def batch(**query: str) -> str:
        return f"{reverse('new_batch')}?{urlencode({'pipeline': pipeline.name, **query})}"

    offers = []
    if failed := Job.objects.in_repair().filter(pipeline=pipeline).count():
        offers.append((f"Re-run its failed jobs ({failed:,})", batch(action="rerun")))
    if live_jobs(pipeline).exists():
        live = {"list": "pages", "tab": "live"}
        offers.append(("Roll out to its live pages", batch(**live, action="roll_out")))
        template = current(pipeline).definition.templates.get("path")
        paths = pipeline.versions.values_list("definition__templates__path", flat=True)
        if template and set(paths) != {template} and _may_have_pages_to_move(pipeline):
            edit = batch(**live, action="edit", field="path", text=template)
            offers.append(("Move its live pages to the new URL paths", edit))
    return offers
