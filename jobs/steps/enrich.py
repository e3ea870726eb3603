"""Fills in what search engines read: the description, the canonical URL and the robots rules."""

from jobs.content import indexing, markdown, shortcodes
from jobs.content.checks import ADVISED_MAX
from jobs.pipelines.schema import Limit
from jobs.sdk import Outputs, Setup, StepContext, step
from jobs.values import Fields, as_text

SUMMARIES = ("description", "summary", "excerpt")
SHORTEST_DESCRIPTION = 70


def _settings(setup: Setup) -> Fields:
    limit = setup.pipeline.limits.get("description", Limit())
    allowed = setup.pipeline.markup.shortcodes
    return ({"shortcodes": allowed} if allowed else {}) | {
        "base_url": setup.site.base_url,
        "shortest": limit.min or SHORTEST_DESCRIPTION,
        "longest": limit.max or max(ADVISED_MAX["description"], 2 * (limit.min or 0)),
    }


@step(
    "enrich",
    reads=[*SUMMARIES, "body", "canonical", "robots", "noindex"],
    writes=["description", "canonical", "robots"],
    settings=_settings,
    quick=True,
)
def enrich(context: StepContext) -> Outputs:
    return {
        "description": as_text(context.original("description")).strip() or _derived(context),
        "canonical": indexing.canonical_url(context.original("canonical"), context.site),
        "robots": indexing.robots_asked(context.original("robots"), context.text("noindex")),
    }


def _derived(context: StepContext) -> str:
    summary = context.text("summary") or context.text("excerpt")
    prose = shortcodes.without(
        summary or context.text("body"), context.settings.get("shortcodes", ())
    )
    text = markdown.opening_text(prose, context.settings["shortest"])
    # Braces that were safe inside code would read as a template call in plain text.
    text = text.replace("{{", "{ {").replace("{%", "{ %")
    return markdown.cut_at_word(text, context.settings["longest"])
