from jobs.accounts.actors import Actor
from jobs.engine.transitions import recorded
from jobs.models import Action, Job
from jobs.monitoring import findings
from jobs.pipelines.schema import RECHECK
from jobs.publishing import reservations
from repair.actions.base import changing, checked_reason
from repair.actions.hide import undo_restoring


def abandon(actor: Actor, job: Job, *, reason: str, version: int | None = None) -> Job:
    """Close the job. Nothing is deleted, and what is live stays live."""
    with changing(job, actor, version) as job:
        with recorded(job, Action.ABANDONED, actor, reason=checked_reason(reason)):
            job.abandon()
        reservations.release(job.page)
        if job.rechecks and job.failures.filter(step=RECHECK).exists():
            # Or they would open another job.
            findings.dismiss(job, None, actor, checked_reason(reason))
        undo_restoring(actor, job, checked_reason(reason))
    return job
