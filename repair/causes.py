"""The repair queue, grouped by what one fix is likely to cure."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from django.db.models import Count, Max, Min, Q, QuerySet
from django.utils import timezone

from jobs.models import Failure, Job, Pipeline
from jobs.pipelines.bound import current, step_label
from jobs.sdk.codes import FailureCode, look_up

SPELL = timedelta(hours=2)
SPELLS = 12
MOST_CAUSES = 500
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
        """With the pipeline's name, the value of the `cause` filter."""
        return f"{self.step}:{self.code}:{self.field}"

    @property
    def entry(self) -> FailureCode:
        return look_up(self.code)

    @property
    def sentence(self) -> str:
        many = self.count != 1
        pages = f"{self.count:,} page{'s' * many}"
        label = current(self.pipeline).definition.label_of(self.field)
        if not self.entry.symptom or ("{field}" in self.entry.symptom and not self.field):
            return f"{pages} stopped at {step_label(self.step)}: {self.entry.label}"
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


def causes_of(jobs: QuerySet[Job]) -> list[Cause]:
    """Of jobs in repair, the largest first."""
    start = timezone.now() - SPELL * SPELLS
    since = {
        f"since_{index}": Count("id", filter=Q(stuck_at__gte=start + SPELL * index))
        for index in range(SPELLS)
    }
    columns = ("pipeline", "failure__step", "failure__code", "failure__field")
    groups = jobs.values_list(*columns).annotate(
        count=Count("id"),
        first_at=Min("failure__first_at"),
        last_at=Max("failure__last_at"),
        newest=Max("failure"),
        **since,
    )
    rows = list(groups.order_by("-count", *columns)[:MOST_CAUSES])
    pipelines = Pipeline.objects.defer("definition").in_bulk()
    examples = dict(
        Failure.objects.filter(pk__in=[r[7] for r in rows]).values_list("id", "message")
    )
    return [
        Cause(
            *(pipelines[pipeline], step, code, field, count, first_at, last_at, examples[newest]),
            arrivals=[earlier - later for earlier, later in pairwise([*totals, 0])],
        )
        for pipeline, step, code, field, count, first_at, last_at, newest, *totals in rows
    ]
