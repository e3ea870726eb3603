"""Keeps to a polite rate for each host, shared by all processes."""

import time
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import urlsplit

from django.db import transaction
from django.utils import timezone

from jobs.models import HostTurn

SECONDS_PER_PAGE = 65  # One turn at the slowest rate. Links that are left over wait for the next.


class OutOfTime(Exception):
    """The host's next turn is later than the caller can wait."""


@dataclass(frozen=True)
class HostThrottle:
    per_minute: int
    deadline: float
    """By `time.monotonic`."""

    def wait_for(self, host: str) -> None:
        with transaction.atomic():
            now = timezone.now()
            turns = HostTurn.objects.select_for_update()
            turn = turns.get_or_create(host=host[:300], defaults={"at": now})[0]
            seconds = max((turn.at - now).total_seconds(), 0)
            if time.monotonic() + seconds > self.deadline:
                raise OutOfTime
            turn.at = now + timedelta(seconds=seconds + 60 / self.per_minute)
            turn.save()
        time.sleep(seconds)


def host_of(url: str) -> str:
    return urlsplit(url).netloc.lower()
