"""Sends waiting jobs back to a worker when what they were waiting on has changed."""

from django.db import transaction
from django.db.models import F, Q

from jobs.engine.locks import lock_job
from jobs.engine.periodic import ROWS_PER_PASS, for_each
from jobs.engine.transitions import recorded
from jobs.models import Action, Job, State

SCHEDULED = Q(state=State.RETRY_WAIT, failure=None, waiting_on="")


def replan_reviews() -> int:
    """Plan again the jobs that await review or their time under an old pipeline version.

    Otherwise people would review a draft that a new template is about to replace.
    """
    waiting = Job.objects.filter(Q(state=State.AWAITING_REVIEW) | SCHEDULED)
    outdated = waiting.exclude(planned_under=F("pipeline__current"))
    return for_each(list(outdated[:ROWS_PER_PASS]), _replan)


@transaction.atomic
def _replan(seen: Job) -> bool:
    job = lock_job(seen)
    if not job.waits_to_publish or job.planned_under == job.pipeline.current_id:
        return False
    with recorded(job, Action.REQUEUED, reason="Its pipeline has changed."):
        job.go_on()
    return True


@transaction.atomic
def requeue(seen: Job, reason: str) -> bool:
    """Give a job in repair another go, unless it has moved on since it was seen."""
    job = lock_job(seen)
    if not job.in_repair or job.failure_id != seen.failure_id:
        return False
    with recorded(job, Action.REQUEUED, reason=reason):
        job.rerun()
    return True
