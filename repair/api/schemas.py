"""What the API answers with. docs/commands.md says what the keys mean."""

from typing import Any

from ninja import Schema
from pydantic import ConfigDict

from repair.exports.json_keys import (
    BatchOut,
    CauseOut,
    DisagreementOut,
    EventOut,
    ItemOut,
    JobSummary,
    NotificationOut,
    SampledOut,
)


class Open(Schema):
    """A reply to which later releases may add keys."""

    model_config = ConfigDict(extra="allow")


class JobList(Open):
    items: list[JobSummary]
    next: str | None


class EventList(Open):
    items: list[EventOut]
    next: str | None


class ProblemOut(Open):
    code: str
    message: str
    field: str


class CheckOut(Open):
    passes: bool
    problems: list[ProblemOut]
    warnings: list[str]
    unchecked: list[str]
    steps: list[str]
    url: str | None


class CauseList(Open):
    items: list[CauseOut]


class BatchList(Open):
    items: list[BatchOut]
    next: str | None


class ItemList(Open):
    items: list[ItemOut]
    next: str | None


class SampleList(Open):
    items: list[SampledOut]


class NotificationList(Open):
    items: list[NotificationOut]
    next: str | None


class PostOut(Open):
    id: str
    title: str
    url: str
    public: bool


class PostList(Open):
    items: list[PostOut]
    next: str | None


class RedirectList(Open):
    items: list[dict[str, str]]


class ForecastOut(Open):
    live: int
    review: int
    stop: dict[str, int]
    complete: bool


class DisagreementList(Open):
    items: list[DisagreementOut]
    next: str | None


class ImportOut(Open):
    id: int
    name: str
    state: str
    total: int
    report: dict[str, Any]
    refusal: str | None
    forecast: ForecastOut | None
    brake: list[str]


class MeasuredOut(Open):
    rows: int
    pages: int
    skipped: int
    until: str
    notes: list[str]


class AlertOut(Open):
    id: int
    kind: str
    message: str
    pipeline: str | None
    url: str
    raised_at: str
    cleared_at: str | None
    acknowledged_by: str | None
    muted_until: str | None


class AlertList(Open):
    items: list[AlertOut]
    next: str | None


class Done(Open):
    message: str
