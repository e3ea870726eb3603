"""The keys of a job's and a batch's JSON. docs/commands.md says what they mean.

mypy holds `as_json` to these, and the OpenAPI schema is made from them.
"""

from typing import Any

from typing_extensions import TypedDict

from jobs.models.event import Change


class PageOut(TypedDict):
    path: str | None
    url: str | None
    visibility: str


Classified = TypedDict("Classified", {"class": str})


class FailureOut(Classified):
    code: str
    type: str
    step: str
    message: str
    fields: list[str]
    problems: list[dict[str, Any]]
    retryable: bool
    attempts: int
    first_at: str
    last_at: str
    dependency: str | None
    endpoint: str | None
    correlation_id: str


class JobSummary(TypedDict):
    id: int
    pipeline: str
    task: str | None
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


class EventOut(TypedDict):
    id: int
    job: int | None
    batch: int | None
    subject: str | None
    action: str
    actor: str
    at: str
    reason: str
    changes: list[Change]
    from_state: str | None
    to_state: str | None


class AttemptOut(TypedDict):
    step: str
    run: int
    outcome: str
    input: dict[str, Any]
    output: dict[str, Any]
    failure: FailureOut | None
    warnings: list[str]
    usage: dict[str, Any] | None
    pipeline_version: int
    worker: str
    started_at: str
    finished_at: str | None


class SampleOut(TypedDict):
    batch: int
    of: int
    read: list[int]


class CommentOut(TypedDict):
    author: str
    at: str
    text: str


class ThreadOut(CommentOut):
    id: int
    field: str
    quote: str
    replacement: str | None
    status: str
    settled_by: str | None
    passage: str
    now: str | None
    replies: list[CommentOut]


class ReviewOut(TypedDict):
    gate: str
    decision: str
    reviewer: str
    at: str
    note: str
    own_work: bool
    partial: bool
    sample: SampleOut | None


class PendingGateOut(TypedDict):
    gate: str
    authors: list[str]
    approvers: list[str]


class FindingOut(TypedDict):
    code: str
    messages: list[str]
    dismissed: bool
    first_at: str


class MeasurementOut(TypedDict):
    since: str | None
    until: str
    url: str
    clicks: int
    impressions: int
    position: float | None


class SuggestionOut(TypedDict):
    id: int
    ask: str
    values: dict[str, Any]
    terms: dict[str, Any]
    usage: dict[str, Any]
    text: str | None
    error: str | None
    taken_by: str | None
    answered: bool


class WorkOut(Change):
    layer: str
    author: str


class DisagreementOut(TypedDict):
    pipeline: str
    key: str
    field: str
    ours: Any
    source: Any
    author: str
    stamp: str


class JobOut(JobSummary):
    fields: dict[str, Any]
    overrides: dict[str, Any]
    disagreements: list[DisagreementOut]
    pending: list[WorkOut]
    set_aside: list[WorkOut]
    team: str | None
    contract: dict[str, Any]
    priority_reason: str
    content_stamp: str
    reviews: list[ReviewOut]
    threads: list[ThreadOut]
    pending_gates: list[PendingGateOut]
    findings: list[FindingOut]
    measurements: list[MeasurementOut]
    suggestions: list[SuggestionOut]
    attempts: list[AttemptOut]
    events: list[EventOut]


class CauseOut(TypedDict):
    pipeline: str
    cause: str
    step: str
    code: str
    field: str | None
    place: str | None
    count: int
    sentence: str
    first_at: str
    last_at: str
    trend: str


class BatchOut(TypedDict):
    id: int
    action: str
    arguments: dict[str, Any]
    author: str
    reason: str
    state: str
    halted_because: str | None
    per_day: int | None
    total: int
    counts: dict[str, int]
    created_at: str
    started_at: str | None
    ended_at: str | None


class ItemOut(TypedDict):
    job: int
    key: str
    title: str
    status: str
    why: str | None
    note: str | None
    path: str | None
    changes: list[Change]


class SampledOut(TypedDict):
    job: int
    title: str
    why: str
    required: bool
    content_stamp: str
    read: bool


class NotificationOut(TypedDict):
    id: int
    kind: str
    job: int
    count: int
    text: str
    url: str
    at: str
    read: bool
