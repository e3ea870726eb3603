"""The part of a pipeline that decides how its fields are rendered and indexed."""

from typing import NotRequired, TypedDict


class Style(TypedDict):
    """A pipeline's rendering rules, as plain values that a step's fingerprint can cover."""

    language: str
    links_heading: str | None
    """None if the pipeline has no `link` step, so that a column named `links` is just a column."""
    unlisted_under_words: int
    compared: list[str]
    frames: NotRequired[list[str]]
    """The hosts whose frames stay. This and the rest are absent unless the pipeline has them."""
    seo: NotRequired[bool]
    site_fields: NotRequired[dict[str, str]]
    shortcodes: NotRequired[list[str]]
