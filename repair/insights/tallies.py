"""Counts of attempts. A pass adds them up, and a reader adds those that it has not reached yet,
so that the counts are exact at any moment and cost little however many attempts there are."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet, Sum, Value
from django.db.models.functions import Coalesce, TruncMinute
from django.db.models.lookups import GreaterThan
from django.utils import timezone

from jobs.models import Attempt, AttemptTally, Bookmark, Grain, Outcome, Pipeline
from repair.queries import bookmarks

NAME = "attempts"
ATTEMPTS_PER_PASS = 20_000
MINUTES_KEPT = timedelta(hours=3)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Each column of a tally, from an attempt.
COLUMNS: dict[str, Any] = {
    "pipeline_id": F("pipeline_version__pipeline"),
    "version": F("pipeline_version__number"),
    "source": F("job__source"),
    "step": F("step"),
    "dependency": F("dependency"),
    **{
        name: Coalesce(f"failure__{name}", Value("")) for name in ("code", "field", "failure_class")
    },
    "rerun": GreaterThan(F("run"), 1),
    "repeat": GreaterThan(Coalesce("failure__attempts", 1), 1),
    "at": TruncMinute("finished_at", tzinfo=UTC),
}

Counts = Counter[tuple[Any, ...]]


@transaction.atomic
def add_up_attempts() -> int:
    bookmark = bookmarks.locked(NAME)
    end = bookmarks.safe_end(bookmark, Attempt.objects.all(), ATTEMPTS_PER_PASS)
    new = _untallied(bookmark).filter(pk__lte=end)
    still_open = list(new.filter(finished_at=None).values_list("id", flat=True))
    counts = _grouped(new.exclude(pk__in=still_open), list(COLUMNS))
    for grain in Grain if counts else ():
        _add(grain, counts)
    bookmark.position, bookmark.open_ids = end, still_open
    bookmark.save()
    return counts.total()


@transaction.atomic
def add_successes(pipeline: Pipeline, by_step: Mapping[str, int]) -> None:
    """Count attempts that passed just now in another system, and have no row here."""
    bookmarks.locked(NAME)
    assert pipeline.current
    kind = dict.fromkeys(COLUMNS, "") | {
        **{"pipeline_id": pipeline.pk, "version": pipeline.current.number},
        **{"rerun": False, "repeat": False, "at": floor(timezone.now(), Grain.MINUTE)},
    }
    counts = Counter({tuple((kind | {"step": step}).values()): n for step, n in by_step.items()})
    for grain in Grain:
        _add(grain, counts)


def forget_minutes() -> int:
    old = AttemptTally.objects.filter(grain=Grain.MINUTE, at__lt=timezone.now() - MINUTES_KEPT)
    return old.delete()[0]


def count(
    by: Sequence[str],
    since: datetime | None = None,
    until: datetime | None = None,
    pipelines: Collection[int] | None = None,
    grain: Grain = Grain.QUARTER,
) -> Counts:
    """Count the attempts that passed or failed, by these columns.

    The times must lie on the grain.
    """
    tallies, attempts = _covering(since, until, grain), _between("finished_at", since, until)
    if pipelines is not None:
        tallies &= Q(pipeline__in=pipelines)
        attempts &= Q(pipeline_version__pipeline__in=pipelines)
    after = bookmarks.position_of(NAME)
    while True:
        before = after
        rows = AttemptTally.objects.filter(tallies).values_list(*by).annotate(n=Sum("count"))
        counts = Counter({tuple(key): number for *key, number in rows})
        counts.update(_grouped(_untallied(before).filter(attempts), by))
        after = bookmarks.position_of(NAME)
        if (after.position, after.open_ids) == (before.position, before.open_ids):
            return counts  # Or else the pass has cut in, and some were counted twice.


def floor(moment: datetime, grain: Grain) -> datetime:
    return EPOCH if grain == Grain.EVER else moment - (moment - EPOCH) % timedelta(minutes=grain)


def _covering(since: datetime | None, until: datetime | None, grain: Grain) -> Q:
    """Return the condition for the tallies of this time.

    A whole day is read in the place of its quarters.
    """
    parts = [(grain, since, until)]
    if since and until and grain == Grain.QUARTER:
        first, end = floor(since, Grain.DAY) + timedelta(days=1), floor(until, Grain.DAY)
        if first < end:
            parts = [(grain, since, first), (Grain.DAY, first, end), (grain, end, until)]
    return Q(*(Q(_between("at", *times), grain=each) for each, *times in parts), _connector=Q.OR)


def _between(column: str, since: datetime | None, until: datetime | None) -> Q:
    ends = {f"{column}__gte": since, f"{column}__lt": until}
    return Q(**{lookup: moment for lookup, moment in ends.items() if moment})


def _untallied(bookmark: Bookmark) -> QuerySet[Attempt]:
    return Attempt.objects.filter(Q(pk__gt=bookmark.position) | Q(pk__in=bookmark.open_ids))


def _grouped(attempts: QuerySet[Attempt], by: Sequence[str]) -> Counts:
    ended = attempts.filter(outcome__in=[Outcome.SUCCEEDED, Outcome.FAILED])
    ended = ended.exclude(fingerprint=Attempt.COUNTED)
    columns = {f"by_{name}": COLUMNS[name] for name in by}
    rows = ended.annotate(**columns).values_list(*columns).annotate(n=Count("id"))
    return Counter({tuple(key): number for *key, number in rows})


def _add(grain: Grain, by_minute: Counts) -> None:
    counts: Counts = Counter()
    for (*kind, minute), number in by_minute.items():
        if grain != Grain.MINUTE or minute >= timezone.now() - MINUTES_KEPT:
            counts[*kind, floor(minute, grain)] += number
    existing = AttemptTally.objects.filter(
        grain=grain, at__in={key[-1] for key in counts}, pipeline__in={key[0] for key in counts}
    )
    rows = {tuple(getattr(row, name) for name in COLUMNS): row for row in existing}
    for key in counts.keys() & rows.keys():
        counts[key] += rows[key].count
    existing.filter(pk__in=[rows[key].pk for key in counts if key in rows]).delete()
    AttemptTally.objects.bulk_create(
        AttemptTally(grain=grain, count=number, **dict(zip(COLUMNS, key, strict=True)))
        for key, number in counts.items()
    )
