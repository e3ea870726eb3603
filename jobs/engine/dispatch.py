"""Tells workers that there is work. A message is only a hint: the scheduler repeats lost ones."""

import logging
import threading
from collections.abc import Sequence

from celery import current_app
from django.db import transaction

from jobs.engine import leases, presence
from jobs.models import Job, Lease, Presence

logger = logging.getLogger(__name__)

RUN_JOB = "mendery.run_job"
RUN_DUE = "mendery.run_due"
EXPIRES_SECONDS = 30
PATIENCE_SECONDS = 0.5
MOST_HINTS = 32

Hint = tuple[str, tuple[int, ...]]
_senders = threading.BoundedSemaphore(4)


def run_job_soon(job: Job) -> None:
    """Send after the commit, so that the worker finds the job due. The rest wait their turn."""
    if job.expedited:
        transaction.on_commit(lambda: send([(RUN_JOB, (job.pk,))]))


def wake_workers() -> int:
    """Send one hint for each idle worker slot that has a job to take."""
    due = leases.takeable()[:MOST_HINTS].count()
    idle = due and max(presence.worker_slots() - Lease.objects.count(), 0)
    send([(RUN_DUE, ())] * min(due, idle))
    return min(due, idle)


def call_roll() -> int:
    """A worker shows that it is there by taking a message, which proves the broker too."""
    hints = presence.present(Presence.Kind.WORKER).count() + 1
    send([(RUN_DUE, ())] * hints)
    return hints


def send(hints: Sequence[Hint]) -> None:
    """Never fails, and never keeps the caller waiting on a broker that does not answer."""
    if hints and _senders.acquire(blocking=False):
        sender = threading.Thread(target=_publish, args=(hints,), name="sender", daemon=True)
        sender.start()
        sender.join(PATIENCE_SECONDS)


def _publish(hints: Sequence[Hint]) -> None:
    try:
        with current_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            for name, args in hints:
                current_app.send_task(
                    name, args, connection=broker, retry=False, expires=EXPIRES_SECONDS
                )
    except Exception as error:
        logger.warning("The broker did not take a message, so the job will start later: %s", error)
    finally:
        _senders.release()
