"""Brings snoozed jobs back to the repair queue."""

from django.db import transaction
from django.utils import timezone

from jobs.engine.locks import lock_job
from jobs.engine.periodic import ROWS_PER_PASS, for_each
from jobs.engine.transitions import recorded, store
from jobs.models import Action, Job, State
from jobs.models.states import IN_REPAIR


def wake_snoozed() -> int:
    due = Job.objects.filter(snoozed_until__lte=timezone.now().date())
    return for_each(list(due[:ROWS_PER_PASS]), _wake)


@transaction.atomic
def _wake(seen: Job) -> bool:
    job = lock_job(seen)
    if job.snoozed_until != seen.snoozed_until:
        return False
    job.snoozed_until = None
    if job.blocked or not job.failure_id:
        store(job)  # What holds it up now is a person's to end.
        return True
    left = job.events.filter(action=Action.SNOOZED, from_state__in=IN_REPAIR).latest("id")
    with recorded(job, Action.WOKEN, detail={"failure": job.failure_id}):
        job.wake(State(left.from_state))
    return True
