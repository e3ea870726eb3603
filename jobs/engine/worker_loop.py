"""A stretch of work by one process: what a Celery task, and `drain`, actually do."""

import logging
import os
import socket
import time
from collections.abc import Callable
from typing import Self

from django.db import close_old_connections, connection

from jobs import logs
from jobs.engine import leases
from jobs.engine.heartbeat import NO_PROGRESS, Heartbeat
from jobs.engine.runner import Runner
from jobs.models import Job
from jobs.pipelines.bound import BoundStep

logger = logging.getLogger(__name__)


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
        while self.run_job():
            if time.monotonic() > deadline:
                return True
        return False

    def run_job(self, job_id: int | None = None) -> bool:
        """Run the next job, or the one named if it is due. Say whether there was one."""
        job = None if self.stopping() else leases.take(self.name, job_id)
        if job is None:
            return False
        with logs.about(job.pk, job.correlation_id):
            self._run(job)
        return True

    def _run(self, job: Job) -> None:
        self.heartbeat.token = job.lease.token
        try:
            Runner(job, self).run()
        except Exception:
            # The database went away, or the engine has a bug. The lease runs out, and the rescue
            # records the attempt as lost: the one write that needs nothing from this process.
            logger.exception("%s was dropped.", job)
            if not connection.in_atomic_block:
                close_old_connections()
        finally:
            self.heartbeat.token, self.heartbeat.progress = None, NO_PROGRESS
