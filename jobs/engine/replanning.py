"""Sends waiting jobs back to a worker when what they were waiting on has changed."""

from django.db import transaction
from django.db.models import F, Q

from jobs.engine.locks import lock_job
from jobs.engine.periodic import ROWS_PER_PASS, for_each
from jobs.engine.transitions import recorded, store
from jobs.models import Action, Job, State
from jobs.planning import unsent
from jobs.planning.plan import Plan
from jobs.policy.reviewers import note_authors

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


def note_unknown_authors() -> int:
    """Note the authors of the jobs that reached their gate under a release which noted none."""
    unknown = Job.objects.filter(state=State.AWAITING_REVIEW, authors=Job.AUTHORS_UNKNOWN)
    return for_each(list(unknown[:ROWS_PER_PASS]), _note_authors)


@transaction.atomic
def _note_authors(seen: Job) -> bool:
    job = lock_job(seen)
    note_authors(Plan.load(job))
    store(job)
    return True


@transaction.atomic
def requeue(seen: Job, reason: str) -> bool:
    """Give a job in repair another go, unless it has moved on since it was seen."""
    job = lock_job(seen)
    if not job.in_repair or job.failure_id != seen.failure_id or unsent.authors(job):
        return False
    with recorded(job, Action.REQUEUED, reason=reason):
        job.rerun()
    return True
