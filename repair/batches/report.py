"""A batch's exact counts, and its items by what became of them."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from django.db.models import Count, QuerySet

from jobs.models import Action, Batch, BatchItem, Forecast, Result, Site
from repair.batches.operations import Approve, operation_of

# Each item is under exactly one heading. One that waits is under its forecast.
HEADINGS = {
    "succeeded": "succeeded",
    "failed": "failed unexpectedly",
    "failed_as_expected": "failed as expected",
    "interrupted": "interrupted",
    "running": "running",
    "would_pass": "would pass",
    "would_fail": "would still fail",
    "unchecked": "not checked yet",
    "skipped": "skipped",
}
WAITING = {
    Forecast.PASSES: "would_pass",
    Forecast.FAILS: "would_fail",
    Forecast.UNCHECKED: "unchecked",
}


def heading_of(result: str, forecast: str) -> str:
    if result == Result.WAITING:
        return WAITING[Forecast(forecast)]
    return "failed_as_expected" if (result, forecast) == (Result.FAILED, Forecast.FAILS) else result


def items_under(batch: Batch, heading: str) -> QuerySet[BatchItem]:
    pairs = [
        (result, forecast)
        for result in Result.values
        for forecast in (WAITING if result == Result.WAITING else Forecast.values)
        if heading_of(result, forecast) == heading
    ]
    results, forecasts = zip(*pairs, strict=True)
    return batch.items.filter(result=results[0], forecast__in=forecasts)


@dataclass(frozen=True)
class Tally:
    counts: dict[str, int]
    words: dict[str, str]

    @classmethod
    def of(cls, batch: Batch) -> Self:
        counts = Counter[str]()
        for result, forecast, count in batch.items.values_list("result", "forecast").annotate(
            Count("id")
        ):
            counts[heading_of(result, forecast)] += count
        words = HEADINGS if operation_of(batch).runs else HEADINGS | {"would_pass": "would change"}
        if batch.action == Approve.name:
            words = words | {"would_pass": "would be approved"}
        if batch.started_at:
            rest = "not reached" if batch.ended_at else "to come"
            words = words | {"would_pass": rest, "would_fail": f"{rest}, and expected to fail"}
            words["unchecked"] = f"{rest}, and not checked yet"
        else:
            words = words | {"skipped": "would be skipped"}
            pages = batch.items.filter(job__page__site__in=Site.objects.taking_pages())
            if operation_of(batch).runs and not pages.exists():
                words["would_pass"] = "would run"  # Another system's tasks cannot be tried ahead.
        return cls({heading: counts[heading] for heading in HEADINGS}, words)

    @property
    def waiting(self) -> int:
        return sum(self.counts[heading] for heading in WAITING.values())

    @property
    def ended(self) -> int:
        return sum(self.counts.values()) - self.waiting - self.counts["running"]

    @property
    def summary(self) -> str:
        parts = (f"{count:,} {self.words[name]}" for name, count in self.counts.items() if count)
        return ", ".join(parts) + "."


@dataclass(frozen=True)
class Stretch:
    """A batch's progress since it was last started or resumed, which is what gives its rate."""

    since: datetime | None
    done: int
    total: int

    @classmethod
    def of(cls, batch: Batch, tally: Tally) -> Self:
        resumes = batch.events.filter(job=None, action=Action.BATCH_RESUMED).order_by("id")
        if not (resumed := batch.resumed and resumes.last()):
            return cls(batch.started_at, tally.ended, batch.total)
        done = batch.items.filter(applied_at__gte=resumed.at).exclude(result=Result.RUNNING).count()
        return cls(resumed.at, done, done + batch.total - tally.ended)
