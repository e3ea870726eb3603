"""What a pipeline's screen shows beside its form."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from jobs.models import Job, Pipeline
from jobs.pipelines import templates
from jobs.pipelines.bound import current
from jobs.sdk import StepError
from repair.actions.try_pipeline import live_jobs, preview_under, unknown_fields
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
    plan, would_be = result.plan, ""
    if job.page.path and (template := definition.templates.get("path")):
        with suppress(StepError):
            would_be = templates.render("path", template, result.fields | definition.slug_rules)
    return {
        "preview": result,
        "reader_html": reader_html(result.content),
        "unknown": list(unknown_fields(proposed)),
        "edited_fields": [plan.label_of(n) for n in plan.overrides if n in definition.templates],
        "would_be": would_be if would_be.strip("/") != job.page.path.strip("/") else "",
    }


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
        if template and set(paths) != {template}:
            edit = batch(**live, action="edit", field="path", text=template)
            offers.append(("Move its live pages to the new URL paths", edit))
    return offers
