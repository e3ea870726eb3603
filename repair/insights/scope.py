"""What the dashboard is asked about: a period in the reader's time zone, and which pipelines."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from math import ceil
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Q
from django.utils import timezone

from jobs.models import Pipeline
from repair.queries.drilldown import Figure

MOST_POINTS = 45
HOUR = timedelta(hours=1)


@dataclass(frozen=True)
class Scope:
    since: datetime
    until: datetime
    """Not included. Both are in UTC, where a day that changes its clocks still adds up."""
    zone: ZoneInfo
    pipeline: str = ""
    site: str = ""

    @classmethod
    def of_days(cls, first: date, last: date, zone: ZoneInfo, **which: str) -> "Scope":
        return cls(_start_of(first, zone), _start_of(last + timedelta(days=1), zone), zone, **which)

    @classmethod
    def of_a_day_of_hours(cls, zone: ZoneInfo, **which: str) -> "Scope":
        """Return the scope of the present hour and the 23 before it."""
        hour = timezone.now().astimezone(zone).replace(minute=0, second=0, microsecond=0)
        end = hour.astimezone(UTC) + HOUR
        return cls(end - 24 * HOUR, end, zone, **which)

    @cached_property
    def pipelines(self) -> list[int] | None:
        """The ids of the chosen pipelines. None stands for all."""
        named = {"name": self.pipeline, "site__name": self.site}
        if chosen := {column: name for column, name in named.items() if name}:
            return list(Pipeline.objects.filter(**chosen).values_list("id", flat=True))
        return None

    def where(self, column: str = "pipeline") -> Q:
        return Q() if self.pipelines is None else Q(**{f"{column}__in": self.pipelines})

    def during(self, column: str) -> Q:
        return Q(**{f"{column}__gte": self.since, f"{column}__lt": self.until})

    @property
    def is_in_hours(self) -> bool:
        return self.until - self.since <= 25 * HOUR

    @property
    def moments(self) -> list[datetime]:
        """Its start, and the end of each hour or day in it. The present ends the last."""
        if self.is_in_hours:
            marks = [self.since + n * HOUR for n in range(ceil((self.until - self.since) / HOUR))]
        else:
            first, end = (each.astimezone(self.zone).date() for each in (self.since, self.until))
            days = range(0, (end - first).days, ceil((end - first).days / MOST_POINTS))
            marks = [_start_of(first + timedelta(days=n), self.zone) for n in days]
        last = min(self.until, timezone.now())
        return [*(mark for mark in marks if mark < last), last]

    def link(self, of: str, **which: Any) -> str:
        """Return the link to the jobs behind a figure."""
        figure = Figure.model_validate({"of": of, "since": self.since, "until": self.until} | which)
        return figure.link(pipeline=self.pipeline, site=self.site)


def _start_of(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time.min, zone).astimezone(UTC)
