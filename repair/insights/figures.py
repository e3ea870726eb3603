"""The dashboard's figures. docs/dashboard.md defines each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise

from django.db.models import Case, Count, Model, Q, QuerySet, Value, When
from django.db.models.functions import Least
from django.utils import timezone

from jobs.models import Decision, Failure, Job, Review, State, Stay
from jobs.models.states import CLOSED, OPEN
from repair.insights import tallies
from repair.insights.rates import Rate
from repair.insights.scope import Scope
from repair.queries.counting import JobSet
from repair.queries.drilldown import MOST_RETRIES
from repair.queries.statuses import WAITS

MOST_CODES = 8
ANY = ("", "")
AGES = {
    "under an hour": timedelta(0),
    "under a day": timedelta(hours=1),
    "under a week": timedelta(days=1),
    "a week or more": timedelta(weeks=1),
}


@dataclass(frozen=True)
class Spread:
    """The number, median and 90th percentile of some durations, in seconds."""

    count: int
    median: float | None
    ninetieth: float | None


@dataclass(frozen=True)
class GateHealth:
    wait: Spread
    changes: Rate
    hasty: Rate
    jobs: int
    """One job may be decided several times."""


@dataclass
class Figures:
    scope: Scope
    now: datetime = field(default_factory=timezone.now)

    @cached_property
    def _attempts(self) -> tallies.Counts:
        by, scope = ["step", "dependency", "code", "failure_class"], self.scope
        return tallies.count(by, scope.since, scope.until, scope.pipelines)

    @cached_property
    def by_step(self) -> dict[str, Rate]:
        return self._rates(0)

    @cached_property
    def by_dependency(self) -> dict[str, Rate]:
        return self._rates(1)

    @cached_property
    def by_code(self) -> Counter[str]:
        return self._failures(2)

    @cached_property
    def by_class(self) -> Counter[str]:
        return self._failures(3)

    @cached_property
    def failed_jobs(self) -> Counter[tuple[str, str]]:
        """How many jobs had a failure in the period, by a column and its value, and under `ANY`.

        Tallies cannot say, since one job may fail in many of them.
        """
        groups = [
            *(("step", name) for name, rate in self.by_step.items() if rate.hits),
            *(("dependency", name) for name, rate in self.by_dependency.items() if rate.hits),
            *(("code", name) for name, _ in self.by_code.most_common(MOST_CODES)),
            *(("failure_class", name) for name in self.by_class),
        ]
        counts = {
            f"jobs_{n}": Count("job", distinct=True, filter=Q(group))
            for n, group in enumerate(groups)
        }
        failures = Failure.objects.filter(
            self.scope.where("job__pipeline"), self.scope.during("last_at")
        )
        found = failures.aggregate(**counts, any=Count("job", distinct=True))
        return Counter(dict(zip([*groups, ANY], found.values(), strict=True)))

    @cached_property
    def retries(self) -> Counter[int]:
        opened = Job.objects.filter(self.scope.where(), self.scope.during("created_at"))
        retried = opened.filter(retries__gt=0).values_list(Least("retries", MOST_RETRIES))
        counts = Counter(dict(retried.annotate(n=Count("*"))))
        return counts + Counter({0: opened.count() - counts.total()})

    @property
    def age_bands(self) -> list[tuple[datetime | None, datetime | None]]:
        """For each of `AGES`, from when and until when a job has come to its state."""
        edges = [None, *(self.now - age for age in list(AGES.values())[1:]), None]
        return [(since, until) for until, since in pairwise(edges)]

    @cached_property
    def ages(self) -> dict[str, list[int]]:
        """For each status, how many jobs of each age are open now, whatever the period."""
        edges = [Q(state_since__gte=since) for since, _ in self.age_bands[:-1]]
        young = {f"since_{n}": Count("state", filter=edge) for n, edge in enumerate(edges)}
        jobs = Job.objects.filter(self.scope.where(), edges[-1], closed_at=None)
        rows = {state: counts for state, *counts in jobs.values_list("state").annotate(**young)}
        totals = (
            JobSet.everything().filter(self.scope.where() & Q(state__in=OPEN)).count_by("state")
        )
        # Each count includes the younger jobs.
        up_to: dict[str, list[int]] = {}
        for state in (state for state in State if state in totals):
            if state == State.RETRY_WAIT:
                up_to |= self._waits(young)
            else:
                up_to[state] = [*rows.get(state, [0] * len(young)), totals[state]]
        return {
            status: [max(b - a, 0) for a, b in pairwise([0, *counts])]
            for status, counts in up_to.items()
        }

    def _waits(self, young: dict[str, Count]) -> dict[str, list[int]]:
        """Count the jobs in `retry_wait` by what they wait for, which only their own rows say."""
        status = Case(*(When(condition, Value(name)) for name, condition in WAITS.items()))
        jobs = Job.objects.filter(self.scope.where(), state=State.RETRY_WAIT)
        rows = jobs.annotate(status=status).values_list("status").annotate(**young, n=Count("*"))
        found = {name: counts for name, *counts in rows}
        return {name: found[name] for name in WAITS if name in found}

    @cached_property
    def backlog(self) -> list[tuple[datetime, int]]:
        """The size of the repair queue at each moment of the period.

        It is worked out backward from the present, so that only the stays that began or ended since
        are read.
        """
        moments = self.scope.moments
        now = sum(JobSet.in_repair().filter(self.scope.where()).count_by("state").values())
        began, ended = (self._since_each(column, moments) for column in ("began_at", "ended_at"))
        return [(at, max(now - a + b, 0)) for at, a, b in zip(moments, began, ended, strict=True)]

    @cached_property
    def time_to_close(self) -> dict[str, Spread]:
        closed = self._stays.filter(self.scope.during("closed_at"))
        return {
            state: _spread(closed.filter(closed_as=state), "seconds_to_close") for state in CLOSED
        }

    @cached_property
    def first_repairs(self) -> Rate:
        """The rate at which first repairs worked."""
        decided = self._stays.filter(self.scope.during("repaired_at"), first=True)
        counts = dict(decided.values_list("worked").annotate(n=Count("*")))
        return Rate(counts.get(True, 0), counts.get(True, 0) + counts.get(False, 0))

    @cached_property
    def gates(self) -> dict[str, GateHealth]:
        reviews = Review.objects.filter(self.scope.where("job__pipeline"), self.scope.during("at"))
        rows = reviews.values_list("gate").annotate(
            decided=Count("id"),
            changes=Count("id", filter=Q(decision=Decision.CHANGES)),
            approved=Count("id", filter=Q(decision=Decision.APPROVE)),
            quick=Count("id", filter=Q(hasty=True)),
            jobs=Count("job", distinct=True),
        )
        return {
            gate: GateHealth(
                _spread(reviews.filter(gate=gate), "seconds_waited"),
                Rate(changes, decided),
                Rate(quick, approved),
                jobs,
            )
            for gate, decided, changes, approved, quick, jobs in rows.order_by("gate")
        }

    @property
    def _stays(self) -> QuerySet[Stay]:
        return Stay.objects.filter(self.scope.where())

    def _since_each(self, column: str, moments: Sequence[datetime]) -> list[int]:
        counts = {
            f"at_{n}": Count(column, filter=Q(**{f"{column}__gte": at}))
            for n, at in enumerate(moments)
        }
        return list(
            self._stays.filter(**{f"{column}__gte": moments[0]}).aggregate(**counts).values()
        )

    def _rates(self, column: int) -> dict[str, Rate]:
        rates: dict[str, Rate] = {}
        for key, count in self._attempts.items():
            if name := key[column]:
                rates[name] = rates.get(name, Rate()) + Rate(count if key[2] else 0, count)
        return dict(sorted(rates.items(), key=lambda pair: (-pair[1].share, pair[0])))

    def _failures(self, column: int) -> Counter[str]:
        counts = Counter[str]()
        for key, count in sorted(self._attempts.items()):
            counts[key[column]] += count
        del counts[""]
        return counts


def _spread(rows: QuerySet[Model], column: str) -> Spread:
    count, ordered = rows.count(), rows.order_by(column).values_list(column, flat=True)
    if not count:
        return Spread(0, None, None)

    def at(share: float) -> float:
        """Return a percentile, between the two nearest values, as a spreadsheet's has it."""
        index, rest = divmod(share * (count - 1), 1)
        pair: Sequence[float] = list(ordered[int(index) : int(index) + 2])
        return pair[0] + rest * (pair[-1] - pair[0])

    return Spread(count, at(0.5), at(0.9))
