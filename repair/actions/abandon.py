from typing import Annotated

from pydantic import Field

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.opening import new_job, open_by_itself
from jobs.engine.transitions import recorded
from jobs.models import Action, Job, State, Work
from jobs.monitoring import findings
from jobs.pipelines.schema import RECHECK
from jobs.publishing import reservations
from repair.actions.base import changing, checked_reason
from repair.actions.declaration import Button, Reason, Version, job_action
from repair.actions.pick_up import take_up

KeepSource = Annotated[bool, Field(description="carry its imported changes on in a new job")]


@job_action(
    Ability.REPAIR,
    Action.ABANDONED,
    raises_version=True,
    button=Button(
        "Abandon",
        "Close it for good. Its work is set aside, not deleted.",
        confirm="Abandon this job? It cannot be reopened. "
        "Its work is set aside, and what is live stays live.",
    ),
)
def abandon(
    actor: Actor,
    job: Job,
    *,
    reason: Reason,
    keep_source: KeepSource = False,
    version: Version = None,
) -> Job:
    """Close a job without finishing it. Its work is set aside, and what is live stays live."""
    with changing(job, actor, version) as job:
        reason, held = checked_reason(reason), job.held
        may_go_on = job.state != State.PAUSED and not job.awaits_decision
        with recorded(job, Action.ABANDONED, actor, reason=reason):
            job.abandon()
        reservations.release(job.page)
        if job.rechecks and job.failures.filter(step=RECHECK).exists():
            findings.dismiss(job, None, actor, reason)  # Or they would open another job.
        if keep_source and (imported := list(job.work.set_aside().filter(layer=Work.Layer.SOURCE))):
            following = new_job(job.page, job.pipeline, before=job)
            if not may_go_on:
                following.pause(for_launch=held)
            following = open_by_itself(following, f"It keeps what was imported into job {job.pk}.")
            take_up(actor, following, imported, reason)
    return job
