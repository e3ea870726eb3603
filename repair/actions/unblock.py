from contextlib import suppress

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import Action, Job
from repair.actions.base import changing, checked_reason, leave_pause
from repair.actions.declaration import Button, Reason, Version, job_action


@job_action(
    Ability.REPAIR,
    Action.UNBLOCKED,
    raises_version=True,
    button=Button("Unblock", when=lambda job: job.blocked),
)
def unblock(actor: Actor, job: Job, *, reason: Reason, version: Version = None) -> Job:
    """Let a blocked job go on. One that was proposed or being written goes back to that."""
    with changing(job, actor, version) as job:
        if not job.blocked:
            raise Refusal("This job is not blocked.")
        with recorded(job, Action.UNBLOCKED, actor, reason=checked_reason(reason)):
            job.blocked = False
            if not (job.parked_at or job.awaits_decision):
                with suppress(Refusal):  # Its task cannot be run again, so it stays paused.
                    leave_pause(job, actor)
    return job
