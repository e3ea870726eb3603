"""The pass that brings jobs at a gate up to date with their pipeline."""

from django.db import transaction
from django.db.models import F

from jobs.engine.locks import lock_job
from jobs.engine.moves import recorded
from jobs.engine.passes import ROWS_PER_PASS, for_each
from jobs.models import Action, Job, State


def replan_reviews() -> int:
    """Or people would review a draft that a new template is about to replace."""
    waiting = Job.objects.filter(state=State.AWAITING_REVIEW)
    outdated = waiting.exclude(planned_under=F("pipeline__current"))
    return for_each(list(outdated[:ROWS_PER_PASS]), _replan)


@transaction.atomic
def _replan(seen: Job) -> bool:
    job = lock_job(seen)
    if job.state != State.AWAITING_REVIEW or job.planned_under == job.pipeline.current_id:
        return False
    with recorded(job, Action.REQUEUED, reason="Its pipeline has changed."):
        job.leave_gate()
    return True
