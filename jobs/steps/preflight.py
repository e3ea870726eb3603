"""Repeats every check on the final fields, and renders the one revision that may be published."""

from typing import cast

from jobs.content import checks, indexing, markdown, paths, rendering
from jobs.publishing import revisions
from jobs.sdk import Content, Outputs, Problem, Setup, StepContext, StepError, step
from jobs.values import Fields


def _settings(setup: Setup) -> Fields:
    site = {"base_url": setup.site.base_url, "language": setup.pipeline.language}
    return {"rules": checks.rules_of(setup), **site}


@step(
    "preflight",
    reads=lambda setup: [*checks.checked_fields(setup), "path"],
    writes=["_revision"],
    settings=_settings,
    codes=["missing_field", "too_long", "too_short", "leftover_template", "invalid_field"],
    quick=True,
    carries_over=False,
)
def preflight(context: StepContext) -> Outputs:
    rules = cast(checks.Rules, context.settings["rules"])
    content = _render(context)
    if problems := checks.problems(context.fields, rules) or _rendering_problems(content):
        raise StepError.of(problems)
    context.warnings.extend(checks.warnings(context.fields, rules))

    text_key = indexing.text_key(context.fields, context.site, content.path)
    revision = revisions.revision_for(context.host.page, content, text_key)
    context.host.on_record(lambda job: revisions.keep(job.page, job, revision, content))
    return {"_revision": revision.number}


def _render(context: StepContext) -> Content:
    try:
        path = paths.clean_path(context.text("path"))
    except paths.BadPath as error:
        raise StepError("invalid_path", f"The path {error}.", field="path") from None
    return rendering.render(context.fields, path, context.site, context.settings["language"])


def _rendering_problems(content: Content) -> list[Problem]:
    if markdown.is_empty(content.html):
        message = "Nothing is left of the text once scripts, styles and comments are taken out."
        return [Problem("missing_field", message, "body")]
    return []
