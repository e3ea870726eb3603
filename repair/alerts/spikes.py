"""Finds causes that fail more often than they themselves usually do, whatever the traffic."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from django.utils import timezone

from jobs.models import Alert, AlertKind, Grain, Pipeline
from jobs.values import Fields
from repair.alerts.conditions import Condition
from repair.alerts.imports import Imports
from repair.insights import tallies
from repair.insights.clusters import Cause, stops, subjects_of
from repair.insights.rates import LEAST_FAILURES, LEAST_RISE, Rate, has_rate
from repair.queries.drilldown import Figure

WINDOWS = [timedelta(minutes=minutes) for minutes in (3, 5, 15, 60)]
BASELINE = timedelta(days=28)
# A week of looks at a steady rate passes this by chance less than once in a hundred.
ALARMING = 24
NEW_AFTER_JOBS = 3
NEW_FOR = timedelta(days=1)
LASTS_WHILE_HIGH_OVER = timedelta(minutes=30)
# A reviewer's decision is no fault of the pipeline, and neither is the cap that it was given.
NEVER_ALARMING = ("changes_requested", "token_cap", "review_due")
BY = ["pipeline_id", "step", "code", "field", "dependency", "failure_class", "repeat"]


@dataclass
class History:
    """A cause's history: its step's attempts in each recent minute, and in all the time before."""

    minutes: dict[datetime, Rate] = field(default_factory=dict)
    earlier: Rate = field(default_factory=Rate)

    def since(self, moment: datetime) -> Rate:
        rates = [rate for minute, rate in self.minutes.items() if minute >= moment]
        return Rate(sum(rate.hits for rate in rates), sum(rate.tried for rate in rates))

    def before(self, moment: datetime) -> Rate:
        return self.earlier + self.since(tallies.EPOCH) - self.since(moment)

    def sharpest_rise(self, minute: datetime) -> datetime | None:
        """Return the start of the window that stands out most, if any is alarming."""
        starts = [minute - window for window in WINDOWS]
        enough = [at for at in starts if self.since(at).hits >= LEAST_FAILURES]
        rises = {at: self.since(at).rise_over(self.before(at)) for at in enough}
        return max(
            (at for at in rises if rises[at] >= ALARMING), key=rises.__getitem__, default=None
        )


def rising_causes(
    open_alerts: Mapping[str, Alert], explained: Collection[Condition], imported: Imports
) -> Iterator[Condition]:
    """Yield each rising cause, unless an `explained` condition or an import's summary has it."""
    now = timezone.now()
    held = {condition.detail.get("dependency") for condition in explained}
    unknown = {
        condition.pipeline_id
        for condition in explained
        if condition.kind == AlertKind.UNKNOWN_ERRORS
    }
    start = tallies.floor(now - WINDOWS[-1], Grain.QUARTER)
    recent = tallies.count([*BY, "at"], start, grain=Grain.MINUTE)
    causes = {
        Cause(*key[:4]): key[5]
        for key in recent
        if key[2] and key[2] not in NEVER_ALARMING
        if _key(Cause(*key[:4])) in open_alerts
        or not (key[4] in held or (key[5] == "unknown" and key[0] in unknown))
    }
    if not causes:
        return
    ids = {cause.pipeline_id for cause in causes}
    earlier = tallies.count(BY, start - BASELINE, start, ids)
    pipelines = Pipeline.objects.defer("definition").in_bulk(ids)
    for cause, failure_class in sorted(causes.items()):
        history = History(earlier=sum(_rates(cause, earlier).values(), Rate()))
        history.minutes = {key[0]: rate for key, rate in _rates(cause, recent).items()}
        watch = _Watch(
            cause, pipelines[cause.pipeline_id], history, tallies.floor(now, Grain.MINUTE)
        )
        alert = open_alerts.get(_key(cause))
        if not alert and imported.cover(cause) and not history.before(watch.hour_ago).hits:
            continue
        if alert and alert.kind == AlertKind.SPIKE:
            yield from watch.while_high(alert)
        elif has_rate(cause.step) and (spike := watch.spike()):
            yield spike
        elif failure_class != "unknown":  # Those have an alert of their own, once retries fail.
            yield from watch.while_new(alert)


@dataclass(frozen=True)
class _Watch:
    cause: Cause
    pipeline: Pipeline
    history: History
    minute: datetime

    def spike(self) -> Condition | None:
        if (start := self.history.sharpest_rise(self.minute)) is None:
            return None
        usual = self.history.before(start)
        detail: Fields = {"usual": usual.share, "since": start.isoformat()}
        return self._condition(AlertKind.SPIKE, self._rate_since(start, usual), start, detail)

    def while_high(self, alert: Alert) -> Iterator[Condition]:
        """Yield the alert's condition while the rate is still high.

        That is judged against the rate from before it, which the incident would otherwise drag
        upward.
        """
        rate = self.history.since(self.minute - LASTS_WHILE_HIGH_OVER)
        is_high = rate.hits and rate.share >= LEAST_RISE * alert.detail["usual"]
        if is_high or self.spike():  # Or the longest window would raise it again.
            began = alert.detail.get("since", (alert.raised_at - WINDOWS[0]).isoformat())
            start = tallies.floor(datetime.fromisoformat(began), Grain.MINUTE)
            usual = Rate.of_share(alert.detail["usual"])
            yield self._reworded(alert, self._rate_since(max(start, self.hour_ago), usual))

    def while_new(self, alert: Alert | None) -> Iterator[Condition]:
        rate, before = self.history.since(self.hour_ago), self.history.before(self.hour_ago)
        so_far = (rate + before).hits
        words = f"{subjects_of(self.pipeline)}: {so_far:,} so far, the first in four weeks."
        if alert:
            if rate.hits and self.minute - alert.raised_at < NEW_FOR:
                yield self._reworded(alert, words)
        elif rate.hits >= NEW_AFTER_JOBS and not before.hits:
            yield self._condition(AlertKind.NEW_CAUSE, words, self.hour_ago, {})

    @property
    def hour_ago(self) -> datetime:
        return self.minute - WINDOWS[-1]

    def _rate_since(self, start: datetime, usual: Rate) -> str:
        rate, minutes = self.history.since(start), (self.minute - start) // timedelta(minutes=1)
        words = f"{rate} of {subjects_of(self.pipeline)} in the last {minutes} minutes"
        return f"{words} ({rate.hits:,} of {rate.tried:,}), up from {usual}."

    def _reworded(self, alert: Alert, words: str) -> Condition:
        """Return an open alert's condition, with a sentence that gives the figures of now."""
        return replace(Condition.of(alert), message=f"{stops(self.cause, self.pipeline)} {words}")

    def _condition(self, kind: AlertKind, words: str, since: datetime, detail: Fields) -> Condition:
        cause = self.cause
        link = Figure(of="failures", since=since, **cause._asdict()).link()
        message = f"{stops(cause, self.pipeline)} {words}"
        named = {"step": cause.step, "code": cause.code, "field": cause.field}
        return Condition(_key(cause), kind, message, link, cause.pipeline_id, {**named, **detail})


def _rates(cause: Cause, counts: tallies.Counts) -> dict[tuple[datetime, ...], Rate]:
    """Return a cause's rates, by what follows `BY` in the keys.

    A job that fails again and again counts once.
    """
    hits, tried = Counter[tuple[datetime, ...]](), Counter[tuple[datetime, ...]]()
    for key, count in counts.items():
        if key[:2] == cause[:2] and not key[len(BY) - 1]:
            tried[key[len(BY) :]] += count
            hits[key[len(BY) :]] += count if key[:4] == cause else 0
    return {rest: Rate(hits[rest], count) for rest, count in tried.items()}


def _key(cause: Cause) -> str:
    return ":".join(["cause", *map(str, cause)])
