from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import Action, Job, State
from repair.actions.base import changing, check_not_held_up, checked_reason, leave_pause
from repair.actions.declaration import Reason, Version, job_action


@job_action(Ability.REPAIR, Action.RESUMED, raises_version=True)
def resume(actor: Actor, job: Job, *, reason: Reason, version: Version = None) -> Job:
    """Let a paused job go on."""
    with changing(job, actor, version) as job:
        if job.state != State.PAUSED:
            raise Refusal("This job is not paused.")
        check_not_held_up(job)
        with recorded(job, Action.RESUMED, actor, reason=checked_reason(reason)):
            leave_pause(job, actor)
    return job
