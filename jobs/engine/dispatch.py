"""Tells workers that there is work. A message is only a hint: the scheduler repeats lost ones."""

import logging
import threading
from collections.abc import Sequence

from celery import current_app
from django.db import transaction

from jobs.engine import leases, presence
from jobs.models import Action, Event, Job, Lease, Presence

logger = logging.getLogger(__name__)

RUN_JOB = "mendery.run_job"
RUN_DUE = "mendery.run_due"
EXPIRES_SECONDS = 30
PATIENCE_SECONDS = 0.5
MOST_HINTS = 32

Hint = tuple[str, tuple[int, ...]]
_senders = threading.BoundedSemaphore(4)


def run_job_soon(job: Job) -> None:
    """Tell a worker of an expedited job.

    The rest wait their turn. It is sent after the commit, so that the worker finds the job due.
    """
    if job.expedited:
        transaction.on_commit(lambda: send([(RUN_JOB, (job.pk,))]))


def wake_workers() -> int:
    """Send one hint for each idle slot that has a job to take, and for each person's re-run."""
    due = dict(leases.takeable().values_list("id", "expedited")[:MOST_HINTS])
    if not (due and (slots := presence.worker_slots())):
        return 0
    hints: list[Hint] = [(RUN_JOB, (pk,)) for pk in due if due[pk] and not _needs_a_slot(pk)]
    busy = Lease.objects.values("worker").distinct().count()
    hints += [(RUN_DUE, ())] * min(len(due), slots - busy)
    send(hints)
    return len(hints)


def _needs_a_slot(job_id: int) -> bool:
    """Say whether a re-run was handed back: it came to a slow step, and every slot was taken."""
    actions = Event.objects.filter(job=job_id).order_by("id").values_list("action", flat=True)
    return actions.last() == Action.HANDED_BACK


def ping_workers() -> int:
    """Send one hint more than there are workers.

    A worker shows that it is there by taking a message, which proves the broker too.
    """
    hints = presence.present(Presence.Kind.WORKER).count() + 1
    send([(RUN_DUE, ())] * hints)
    return hints


def send(hints: Sequence[Hint]) -> None:
    """Send hints to the broker.

    It never fails, nor keeps the caller waiting on a broker that does not answer.
    """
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
