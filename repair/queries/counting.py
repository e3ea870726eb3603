"""Counts sets of jobs and pages without reading them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from django.db import connection, transaction
from django.db.models import Case, Count, Q, QuerySet, Sum, When

from jobs.models import Job, JobCount, PageCount
from jobs.models.counts import COUNTS, Counts
from jobs.models.job import JobQuerySet
from jobs.models.states import IN_REPAIR
from repair.queries import bookmarks

# By the column that has the queue's index. The table of counts gets a stand-in for it.
STUCK = Q(stuck_at__isnull=False)


@dataclass(frozen=True)
class JobSet:
    jobs: JobQuerySet
    counted: QuerySet[JobCount] | None
    """The same set in the table of counts. None once it was narrowed by what that table lacks."""
    all_have_failed: bool = False

    @classmethod
    def everything(cls) -> "JobSet":
        return cls(Job.objects.all(), JobCount.objects.all())

    @classmethod
    def in_repair(cls, *, also: Q | None = None) -> "JobSet":
        """Return the repair queue, and any jobs that meet `also`. `STUCK` leaves those out again.

        A set with no such jobs is the plain queue, which is quicker to read and to search.
        """
        counted = JobCount.objects.alias(stuck_at=Case(When(state__in=IN_REPAIR, then="state")))
        if also and (codes := cls.everything().filter(also).count_by("code")):
            jobs = Job.objects.open().filter(STUCK | also)
            return cls(jobs, counted.filter(STUCK | also), all_have_failed="" not in codes)
        return cls(Job.objects.in_repair(), counted.filter(STUCK), all_have_failed=True)

    def filter(self, condition: Q, *, countable: bool = True) -> "JobSet":
        counted = self.counted.filter(condition) if countable and self.counted is not None else None
        return replace(self, jobs=self.jobs.filter(condition), counted=counted)

    def grouped(self, *columns: str) -> QuerySet[Any]:
        """Return the columns and `count` of each group that has jobs."""
        rows: QuerySet[Any] = self.jobs if self.counted is None else self.counted
        count = Count("*") if self.counted is None else Sum("jobs")
        groups: QuerySet[Any] = rows.values(*columns).annotate(count=count).filter(count__gt=0)
        return groups

    def count_by(self, column: str) -> dict[Any, int]:
        """Count the jobs by a column's values, the largest count first."""
        return dict(self.grouped(column).order_by("-count", column).values_list(column, "count"))

    def count_each(self, conditions: Mapping[str, Q], *, by: str) -> dict[Any, Counter[str]]:
        """Count the jobs that meet each condition, for each value of the column, in one reading."""
        rows: QuerySet[Any] = self.jobs if self.counted is None else self.counted
        counts = {
            f"n_{name}": Count(by, filter=q or None)
            if self.counted is None
            else Sum("jobs", filter=q or None, default=0)
            for name, q in conditions.items()
        }
        return {
            value: Counter(dict(zip(conditions, numbers, strict=True)))
            for value, *numbers in rows.values_list(by).annotate(**counts)
        }


def pages_by(*columns: str, **which: object) -> Counter[Any]:
    """Count the pages by some columns of `PageCount`. One column gives plain keys."""
    rows = PageCount.objects.filter(**which).values_list(*columns).annotate(n=Sum("pages"))
    return Counter({tuple(key) if key[1:] else key[0]: number for *key, number in rows})


def fold_counts() -> int:
    """Fold the tables of counts, to keep them small. Their sums are the same before and after."""
    return sum(map(_fold, COUNTS))


def _fold(table: Counts) -> int:
    rows = table.model._default_manager
    if not rows.filter(folded=False).exists():
        return 0
    with transaction.atomic(), connection.cursor() as cursor:
        bookmarks.locked("counts")
        cursor.execute(table.take_changes)
        counts = Counter[tuple[Any, ...]]()
        for *kind, change in cursor:
            counts[tuple(kind)] += change
        changed, stale = {kind for kind, change in counts.items() if change}, []
        folded = rows.filter(folded=True).values_list("id", table.number, *table.kind)
        for pk, number, *kind in folded:
            if tuple(kind) in changed:
                counts[tuple(kind)] += number
                stale.append(pk)
        rows.filter(pk__in=stale).delete()
        columns = [table.number, *table.kind]
        rows.bulk_create(
            table.model(folded=True, **dict(zip(columns, (counts[kind], *kind), strict=True)))
            for kind in changed
            if counts[kind]
        )
    return len(changed)
