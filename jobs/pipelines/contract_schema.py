"""The terms of a job's contract: what it is for, and what it may do."""

from datetime import UTC, date, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from jobs.errors import did_you_mean
from jobs.pipelines.base_schema import (
    FieldName,
    GateName,
    Line,
    PriorityName,
    Retries,
    Risk,
    Table,
    Text,
)
from jobs.sdk import Effect

Importable = Literal[
    "kind",
    "goal",
    "topic",
    "cluster",
    "demand",
    "reader",
    "question",
    "references",
    "link_targets",
    "due",
]
"""Terms that a source may give. None of them permits anything."""


TASK_TERMS = ("kind", "goal", "completion", "evidence", "notes", "owner", "monitor_days")
"""Those that a task lays over the terms of the page's own pipeline."""


def _effect(name: str) -> str:
    if name not in set(Effect):
        raise ValueError(f"is not an action.{did_you_mean(name, map(str, Effect), cutoff=0)}")
    return name


def _day(text: str) -> str:
    try:
        return text and date.fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError("must be a date such as 2027-03-31") from None


def _moment(text: str) -> str:
    if not text:
        return ""
    try:
        moment = datetime.fromisoformat(text)
        return (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()
    except (ValueError, OverflowError):
        raise ValueError("must be a time such as 2027-03-31T09:00Z") from None


Lines = Annotated[list[Annotated[str, Field(max_length=2000)]], Field(max_length=100)]
Effects = list[Annotated[str, AfterValidator(_effect)]]


class Terms(Table):
    """The terms that a pipeline and a job can both set."""

    kind: Line = ""
    goal: Text = ""
    topic: Text = ""
    cluster: Line = ""
    demand: Annotated[int, Field(ge=0, le=10**12)] | None = None
    reader: Text = ""
    question: Text = ""
    references: Lines = []
    link_targets: Lines = []
    output_format: Text = ""
    evidence: Lines = []
    completion: Lines = []
    notes: Text = ""
    allowed: Effects = [str(effect) for effect in Effect]
    forbidden: Effects = []
    owner: Line = ""
    publish_after: Annotated[str, AfterValidator(_moment)] = ""
    retry_limit: Retries | None = None
    monitor_days: Annotated[int, Field(ge=0, le=3650)] = 0


class PipelineTerms(Terms):
    due_days: Annotated[int, Field(ge=0, le=3650)] | None = None
    columns: dict[Importable, FieldName] = {}


class Contract(Terms):
    """All the terms of one job. A pipeline sets the first three with keys of its own."""

    risk: Risk = "low"
    gates: list[GateName] = []
    priority: PriorityName | None = None
    due: Annotated[str, AfterValidator(_day)] = ""

    @property
    def publish_at(self) -> datetime | None:
        return datetime.fromisoformat(self.publish_after) if self.publish_after else None

    @property
    def purpose(self) -> dict[str, str]:
        """The terms that a writer needs to know."""
        terms = ("topic", "goal", "reader", "question", "output_format")
        return {term: getattr(self, term) for term in terms if getattr(self, term)}

    @property
    def permitted(self) -> set[str]:
        return set(self.allowed) - set(self.forbidden)
