"""The repair queue, grouped by what one fix is likely to cure."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from django.db.models import Count, Max, Min, OuterRef, Q, Subquery
from django.template.defaultfilters import pluralize
from django.utils import timezone

from jobs.content.reported import field_and_place
from jobs.models import Failure, Pipeline
from jobs.pipelines.bound import current, step_label
from jobs.sdk.codes import FailureCode, look_up
from repair.queries.counting import STUCK, JobSet

SPELL = timedelta(hours=2)
SPELLS = 12
MOST_CAUSES = 500
COLUMNS = ("pipeline", "step", "code", "field")
STEADY_WITHIN = 0.25


@dataclass(frozen=True)
class Cause:
    pipeline: Pipeline
    step: str
    code: str
    field: str
    count: int
    first_at: datetime
    last_at: datetime
    example: str
    arrivals: list[int]
    """How many of its jobs reached the queue in each spell of the last day, oldest first."""

    @property
    def key(self) -> str:
        """The value of the `cause` filter, which goes with the pipeline's name."""
        return f"{self.step}:{self.code}:{self.field}"

    @property
    def entry(self) -> FailureCode:
        return look_up(self.code)

    @property
    def sentence(self) -> str:
        many = self.count != 1
        pipeline, (field, place) = current(self.pipeline), field_and_place(self.field)
        pages = f"{self.count:,} {pipeline.subject}{pluralize(self.count)}"
        label = pipeline.definition.label_of(field)
        if not self.entry.symptom or place or ("{field}" in self.entry.symptom and not field):
            named = f"“{label}”" if field and pipeline.site.runs_elsewhere else ""
            where = ", ".join(filter(None, [named, place.partition(" #")[0]]))
            sentence = f"{pages} stopped at {step_label(self.step)}: {self.entry.label}"
            return f"{sentence} ({where})" if where else sentence
        verbs, _, rest = self.entry.symptom.partition(" ")
        return f"{pages} {verbs.split('|')[-many]} {rest.replace('{field}', f'“{label}”')}"

    @property
    def trend(self) -> str:
        *_, before, now = self.arrivals
        if not now:
            return "quiet"
        if now == self.count:
            return "new"
        if abs(now - before) <= STEADY_WITHIN * before:
            return "steady"
        return "rising" if now > before else "falling"


def causes_of(stuck: JobSet) -> list[Cause]:
    """Return the causes of jobs in repair, largest first. Only the last day's arrivals are read."""
    stuck = stuck.filter(STUCK)  # Somebody's own list has paused jobs too.
    its_jobs = stuck.jobs.filter(**{column: OuterRef(column) for column in COLUMNS})
    oldest, newest = its_jobs.order_by("stuck_at"), its_jobs.order_by("-stuck_at")
    if stuck.counted is None:  # Its jobs have to be read in any case.
        ends: dict[str, Any] = {
            "first_at": Min("stuck_at"),
            "last_at": Max("stuck_at"),
            "example": Max("failure"),
        }
    else:
        ends = {
            "first_at": Subquery(oldest.values("stuck_at")[:1]),
            "last_at": Subquery(newest.values("stuck_at")[:1]),
            "example": Subquery(newest.values("failure")[:1]),
        }
    rows = list(stuck.grouped(*COLUMNS).annotate(**ends).order_by("-count", *COLUMNS)[:MOST_CAUSES])
    pipelines, arrivals = Pipeline.objects.defer("definition").in_bulk(), _arrivals(stuck)
    failures = Failure.objects.filter(pk__in=[row["example"] for row in rows])
    messages = dict(failures.values_list("id", "message"))
    return [
        Cause(
            **row | {"pipeline": pipelines[row["pipeline"]], "example": messages[row["example"]]},
            arrivals=arrivals.get(tuple(row[column] for column in COLUMNS), [0] * SPELLS),
        )
        for row in rows
    ]


def _arrivals(stuck: JobSet) -> dict[tuple[Any, ...], list[int]]:
    start = timezone.now() - SPELL * SPELLS
    since = {
        f"since_{index}": Count("stuck_at", filter=Q(stuck_at__gte=start + SPELL * index))
        for index in range(SPELLS)
    }
    rows = stuck.jobs.filter(stuck_at__gte=start).values_list(*COLUMNS).annotate(**since)
    return {
        row[: len(COLUMNS)]: [a - b for a, b in pairwise([*row[len(COLUMNS) :], 0])] for row in rows
    }
