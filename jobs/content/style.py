"""The part of a pipeline that decides how its fields are rendered and indexed."""

from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from jobs.pipelines.schema import PipelineDefinition


class Style(TypedDict):
    """Plain values, so that a step's fingerprint can cover them."""

    language: str
    links_heading: str | None
    """None if the pipeline has no `link` step, so that a column named `links` is just a column."""
    unlisted_under_words: int
    compared: list[str]


def style_of(pipeline: "PipelineDefinition") -> Style:
    rules = pipeline.eligibility
    return Style(
        language=pipeline.language,
        links_heading=pipeline.links.heading if "link" in pipeline.steps else None,
        unlisted_under_words=rules.min_words if rules.thin == "unlist" else 0,
        compared=list(rules.compare),
    )
