"""How a pipeline's live pages are watched: its `monitor` and `task` tables."""

from typing import Annotated, Literal

from pydantic import Field

from jobs.pipelines.base_schema import Line, Table

FindingCode = Literal[
    "page_missing",
    "unexpected_noindex",
    "missing_noindex",
    "unexpected_canonical",
    "broken_link",
    "invalid_structured_data",
    "review_due",
]


class Monitor(Table):
    every_days: Annotated[int, Field(ge=0, le=3650)] = 7
    """With 0, only on demand."""
    per_minute: Annotated[int, Field(ge=1, le=60_000)] = 30
    links: Literal["all", "site", "none"] = "all"
    ignore_links: list[Line] = []
    ignore: list[FindingCode] = []
    allow_hosts: list[Line] = []
    inventory: bool = False
    """This is the pipeline that takes a faulty post of its site's inventory."""


class Task(Table):
    """The `task` table.

    A pipeline with this table has no pages. Its jobs are on the live pages of its site.
    """

    findings: list[FindingCode] = []
    redo: list[str] = []
