from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.transitions import recorded
from jobs.models import Action, Job
from jobs.monitoring import findings
from jobs.pipelines.schema import RECHECK
from jobs.publishing import reservations
from repair.actions.base import changing, checked_reason
from repair.actions.declaration import Button, Reason, Version, job_action
from repair.actions.hide import undo_restoring


@job_action(
    Ability.REPAIR,
    Action.ABANDONED,
    raises_version=True,
    button=Button(
        "Abandon",
        "Close it for good. Nothing is deleted.",
        confirm="Abandon this job? It cannot be reopened. "
        "Nothing is deleted, and what is live stays live.",
    ),
)
def abandon(actor: Actor, job: Job, *, reason: Reason, version: Version = None) -> Job:
    """Close a job without finishing it. Nothing is deleted, and what is live stays live."""
    with changing(job, actor, version) as job:
        with recorded(job, Action.ABANDONED, actor, reason=checked_reason(reason)):
            job.abandon()
        reservations.release(job.page)
        if job.rechecks and job.failures.filter(step=RECHECK).exists():
            # Or they would open another job.
            findings.dismiss(job, None, actor, checked_reason(reason))
        undo_restoring(actor, job, checked_reason(reason))
    return job
