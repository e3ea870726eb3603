"""Ends a step that runs too long. Celery's own limits cover a task, and a task is many jobs."""

import faulthandler
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from django.conf import settings

STANDARD_ERROR = 2


class TimeUp(BaseException):
    """Not an `Exception`, so that a step's own retry loop does not swallow it."""


def _time_up(*args: object) -> NoReturn:
    raise TimeUp


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `TimeUp` in the block; if it is still running a lease later, end the process.

    The second timer runs in C, so it works when the step is stuck where no signal handler can
    run. The job is then rescued like any other whose worker died. Signals reach only the main
    thread, which is where workers and `drain` run steps.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGALRM, _time_up)
    last_resort = seconds + settings.MENDERY_LEASE_SECONDS
    faulthandler.dump_traceback_later(last_resort, exit=True, file=STANDARD_ERROR)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    finally:
        faulthandler.cancel_dump_traceback_later()
        signal.signal(signal.SIGALRM, previous)
