"""What the API answers with. docs/commands.md says what the keys mean."""

from typing import Any

from ninja import Schema
from pydantic import ConfigDict


class Open(Schema):
    """Later releases may add keys."""

    model_config = ConfigDict(extra="allow")


class PageOut(Open):
    path: str | None
    url: str | None
    visibility: str


class FailureOut(Open):
    code: str
    type: str
    step: str
    message: str
    fields: list[str]
    retryable: bool
    attempts: int
    first_at: str
    last_at: str
    dependency: str | None
    correlation_id: str


class JobSummary(Open):
    id: int
    pipeline: str
    key: str
    title: str
    state: str
    stage: str
    step: str | None
    priority: str
    owner: str | None
    claimed_by: str | None
    version: int
    page: PageOut
    failure: FailureOut | None


class ChangeOut(Open):
    field: str
    old: Any
    new: Any


class EventOut(Open):
    id: int
    action: str
    actor: str
    at: str
    reason: str
    changes: list[ChangeOut]


class AttemptOut(Open):
    step: str
    run: int
    outcome: str
    input: dict[str, Any]
    output: dict[str, Any]
    failure: FailureOut | None


class JobOut(JobSummary):
    fields: dict[str, Any]
    overrides: dict[str, Any]
    attempts: list[AttemptOut]
    events: list[EventOut]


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


class CauseOut(Open):
    pipeline: str
    cause: str
    count: int
    sentence: str
    first_at: str
    last_at: str
    trend: str


class CauseList(Open):
    items: list[CauseOut]


class BatchOut(Open):
    id: int
    action: str
    arguments: dict[str, Any]
    author: str
    reason: str
    state: str
    halted_because: str | None
    total: int
    counts: dict[str, int]


class BatchList(Open):
    items: list[BatchOut]
    next: str | None


class ItemOut(Open):
    job: int
    status: str
    why: str | None
    note: str | None
    changes: list[ChangeOut]


class ItemList(Open):
    items: list[ItemOut]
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


class ImportOut(Open):
    id: int
    name: str
    state: str
    total: int
    report: dict[str, Any]
    refusal: str | None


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
