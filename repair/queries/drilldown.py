"""The jobs behind a figure. It travels in one parameter, so a search or a batch keeps it whole."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self
from urllib.parse import parse_qsl, urlencode

from django.db.models import Q
from django.urls import reverse
from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from jobs.models import Failure, Review, Stay
from jobs.pipelines.bound import step_label
from jobs.sdk.codes import look_up
from repair.queries.statuses import with_status

MOST_RETRIES = 5
"""The last bar of the chart stands for this many, or more."""

Text = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")] | None
Number = Annotated[int, Field(ge=0, lt=2**31)] | None
Moment = Annotated[
    AwareDatetime,
    Field(gt=datetime(1900, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC)),
    AfterValidator(lambda moment: moment.astimezone(UTC)),
]
ON_FAILURES = {
    **{name: name for name in ("step", "code", "field", "failure_class", "dependency")},
    "source": "job__source",
    "pipeline_id": "job__pipeline",
    "from_version": "attempt__pipeline_version__number__gte",
    "since": "last_at__gte",
    "until": "last_at__lt",
}


class Figure(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    of: Literal["failures", "retries", "age", "backlog", "closed", "first_repairs", "reviews"]
    since: Moment | None = None
    until: Moment | None = None
    step: Text = None
    code: Text = None
    field: Text = None
    failure_class: Text = None
    dependency: Text = None
    source: Text = None
    pipeline_id: Number = None
    from_version: Number = None
    retries: Number = None
    state: Text = None
    worked: bool | None = None
    gate: Text = None
    decision: Text = None
    hasty: bool | None = None

    @classmethod
    def read(cls, text: str) -> Self:
        """Read a figure from its parameter, or raise `ValueError`."""
        return cls.model_validate(dict(parse_qsl(text, keep_blank_values=True)))

    def __str__(self) -> str:
        return urlencode(self.model_dump(mode="json", exclude_none=True), safe=":")

    def link(self, **filters: str) -> str:
        given = {name: value for name, value in filters.items() if value}
        return reverse("jobs", query={**given, "figure": str(self)})

    @property
    def jobs(self) -> Q:
        match self.of:
            case "failures":
                return Q(pk__in=Failure.objects.filter(self._on(**ON_FAILURES)).values("job"))
            case "retries":
                more = "__gte" if (self.retries or 0) >= MOST_RETRIES else ""
                return self._on(retries=f"retries{more}", **_times("created_at"))
            case "age":
                status = with_status(self.state) if self.state else Q()
                return Q(closed_at=None) & status & self._on(**_times("state_since"))
            case "reviews":
                found = self._on(gate="gate", decision="decision", hasty="hasty", **_times("at"))
                return Q(pk__in=Review.objects.filter(found).values("job"))
            case "backlog":
                stays = in_repair_at(self.until) if self.until else Q(ended_at=None)
            case "closed":
                stays = Q(closed_at__isnull=False) & self._on(
                    state="closed_as", **_times("closed_at")
                )
            case "first_repairs":
                stays = Q(first=True, worked__isnull=False)
                stays &= self._on(worked="worked", **_times("repaired_at"))
        return Q(pk__in=Stay.objects.filter(stays).values("job"))

    @property
    def words(self) -> str:
        what = {
            "failures": "Had a failure",
            "retries": f"Retried {self.retries}{'+' if self.retries == MOST_RETRIES else ''} times",
            "age": "Came to their present status",
            "backlog": "Were in repair",
            "closed": f"Were {self.state or 'closed'} after a failure",
            "first_repairs": "Were mended at the first try"
            if self.worked
            else "Had a first repair",
            "reviews": "Were approved too quickly" if self.hasty else "Had a review",
        }
        parts = [
            what[self.of],
            self.code and look_up(self.code).label,
            self.step and f"at {step_label(self.step)}",
            self.from_version and f"from version {self.from_version}",
            self.failure_class,
            self.dependency,
            self.source,
            self.gate,
            self.decision == "changes" and "changes were asked for",
        ]
        return " · ".join(str(part) for part in parts if part)

    def _on(self, **columns: str) -> Q:
        values = {column: getattr(self, name) for name, column in columns.items()}
        return Q(**{column: value for column, value in values.items() if value is not None})


def in_repair_at(moment: datetime) -> Q:
    """Return the condition for stays that cover a moment.

    One that ends at the very moment was still there.
    """
    return Q(began_at__lt=moment) & (Q(ended_at=None) | Q(ended_at__gte=moment))


def _times(column: str) -> dict[str, str]:
    return {"since": f"{column}__gte", "until": f"{column}__lt"}
