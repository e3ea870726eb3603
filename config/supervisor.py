"""Keeps the web server, the worker and the scheduler running, and stops them together."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

logger = logging.getLogger(__name__)

SUPERVISED = "MENDERY_INTERNAL_SUPERVISED"
GRACE_SECONDS = 30
LONGEST_RESTART_WAIT = 30
HEALTHY_AFTER_SECONDS = 30
BACKGROUND_NICENESS = 10


class Child:
    def __init__(
        self, *arguments: str, descriptors: Sequence[int] = (), gives_way: bool = False
    ) -> None:
        """A child that gives way gets the processor time that people's requests leave over."""
        self.arguments, self.descriptors, self.gives_way = arguments, descriptors, gives_way
        self.process: subprocess.Popen[bytes] | None = None
        self.start_at, self.wait = 0.0, 0.0

    def keep_running(self) -> None:
        now = time.monotonic()
        if self.process is None and now >= self.start_at:
            # In a group of its own, Ctrl-C reaches it only as the supervisor's SIGTERM. It stays
            # in our session, since Linux weighs niceness only within one.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "config", *self.arguments],
                stdin=subprocess.PIPE,
                env=os.environ | {SUPERVISED: "1"},
                pass_fds=self.descriptors,
                process_group=0,
            )
            if self.gives_way:
                niceness = os.nice(0) + BACKGROUND_NICENESS
                os.setpriority(os.PRIO_PGRP, self.process.pid, niceness)
            self.start_at = now
        elif self.process and (status := self.process.poll()) is not None:
            logger.warning("The %s ended with status %s; restarting.", self.arguments[0], status)
            self.kill()
            healthy = now - self.start_at > HEALTHY_AFTER_SECONDS
            self.wait = 0 if healthy else min(self.wait * 2 or 0.5, LONGEST_RESTART_WAIT)
            self.start_at = now + self.wait

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def kill(self) -> None:
        """Kill the process, and whatever it left behind."""
        if self.process:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.communicate()
            self.process = None


def stop_requested() -> threading.Event:
    """Return an event that SIGTERM, Ctrl-C and a closed terminal set."""
    event = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda *args: threading.Thread(target=event.set).start())
    return event


def supervise(children: Sequence[Child], on_tick: Callable[[], None]) -> None:
    stop = stop_requested()
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # A terminal could stop a child that logs.
    try:
        while not stop.is_set():
            for child in children:
                child.keep_running()
            on_tick()
            stop.wait(0.2)
    finally:
        _stop(children, impatient=stop_requested())


def _stop(children: Sequence[Child], impatient: threading.Event) -> None:
    for child in children:
        if child.process:
            child.process.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    while any(child.running for child in children) and time.monotonic() < deadline:
        if impatient.wait(0.1):
            break
    for child in children:
        child.kill()


def follow_supervisor() -> None:
    """Have a child stop when the supervisor closes its standard input, as it does if killed."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    if os.environ.pop(SUPERVISED, None):
        threading.Thread(target=watch, name="supervisor watch", daemon=True).start()
