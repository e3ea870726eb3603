"""A stretch of work by one process: what a Celery task, and `drain`, actually do."""

import os
import socket
import time
from collections.abc import Callable
from typing import Self

from jobs.engine import leases
from jobs.engine.group import Group
from jobs.engine.heartbeat import Heartbeat
from jobs.pipelines.bound import BoundStep

FIRST_GROUP, LARGEST_GROUP = 16, 64
GROUP_SECONDS = 1.0
"""A group gets as many jobs as the one before would have run in this time."""


def process_name() -> str:
    return f"{socket.gethostname()[:180]}:{os.getpid()}"


class WorkerLoop:
    def __init__(
        self,
        *,
        stopping: Callable[[], bool] = lambda: False,
        may_be_slow: Callable[[], bool] = lambda: True,
    ) -> None:
        self.name = process_name()
        self.heartbeat = Heartbeat()
        self.stopping, self.may_be_slow = stopping, may_be_slow
        self.group_size = FIRST_GROUP

    def __enter__(self) -> Self:
        self.heartbeat.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.heartbeat.stop()

    def will_run(self, step: BoundStep) -> bool:
        return not self.stopping() and (not step.slow or self.may_be_slow())

    def run_due(self, seconds: float) -> bool:
        """Run jobs in order for about this long. Say whether there may be more."""
        deadline = time.monotonic() + seconds
        while not self.stopping() and (jobs := leases.take_group(self.name, self.group_size)):
            began = time.monotonic()
            Group(jobs, self).run()
            fitting = int(len(jobs) * GROUP_SECONDS / (time.monotonic() - began))
            self.group_size = max(1, min(fitting, 4 * len(jobs), LARGEST_GROUP))
            if time.monotonic() > deadline:
                return True
        return False

    def run_job(self, job_id: int | None = None) -> bool:
        """Run the next job alone, or the one named if it is due. Say whether there was one."""
        if job := None if self.stopping() else leases.take(self.name, job_id):
            Group([job], self).run()
        return job is not None
