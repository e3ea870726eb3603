"""Ends a step that runs too long. Celery's own limits cover a task, and a task is many jobs."""

import faulthandler
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from django.conf import settings

STANDARD_ERROR = 2
SLACK_SECONDS = 0.5


class TimeUp(BaseException):
    """Raised at a step's time limit.

    Not an `Exception`, so that a step's own retry loop does not swallow it.
    """


def _time_up(*args: object) -> NoReturn:
    raise TimeUp


class _Watchdog:
    """Ends the process, from a thread in C. Starting that thread costs more than a quick step."""

    def __init__(self) -> None:
        self.bites_at = 0.0
        self.is_timing = False

    def arm(self, seconds: float) -> None:
        wanted = time.monotonic() + seconds
        if not wanted <= self.bites_at <= wanted + SLACK_SECONDS:
            self.bites_at = wanted + SLACK_SECONDS
            faulthandler.dump_traceback_later(
                seconds + SLACK_SECONDS, exit=True, file=STANDARD_ERROR
            )

    def stand_down(self) -> None:
        if self.bites_at and _is_main_thread() and not self.is_timing:
            self.bites_at = 0
            faulthandler.cancel_dump_traceback_later()


watchdog = _Watchdog()


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `TimeUp` in the block; if it is still running a lease later, end the process.

    The watchdog works when the step is stuck where no signal handler can run. The job is then
    rescued like any other whose worker died. It stays armed for the next step to share, and the
    caller must stand it down before it waits for anything else. Inside another limit, as when a
    step previews a page, it is that one which counts.
    """
    if not _is_main_thread() or is_timed():
        yield
        return
    previous = signal.signal(signal.SIGALRM, _time_up)
    watchdog.arm(seconds + settings.MENDERY_LEASE_SECONDS)
    try:
        watchdog.is_timing = True
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    finally:
        watchdog.is_timing = False
        signal.signal(signal.SIGALRM, previous)


def is_timed() -> bool:
    return watchdog.is_timing and _is_main_thread()


@contextmanager
def sharing_the_watchdog() -> Iterator[None]:
    try:
        yield
    finally:
        watchdog.stand_down()


def _is_main_thread() -> bool:
    """Say whether this is the main thread.

    Signals reach only that one, which is where workers and `drain` run steps.
    """
    return threading.current_thread() is threading.main_thread()
