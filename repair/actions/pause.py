from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import Action, Job, State
from repair.actions.base import changing, checked_reason
from repair.actions.declaration import Button, Reason, Version, job_action


@job_action(
    Ability.REPAIR,
    Action.PAUSED,
    raises_version=True,
    button=Button(
        "Pause", "Stop it until someone resumes it.", when=lambda job: job.state != State.PAUSED
    ),
)
def pause(actor: Actor, job: Job, *, reason: Reason, version: Version = None) -> Job:
    """Hold a job where it is. A step that is under way finishes, and no other starts."""
    with changing(job, actor, version) as job:
        if job.state == State.PAUSED:
            raise Refusal("This job is paused already.")
        with recorded(job, Action.PAUSED, actor, reason=checked_reason(reason)):
            job.pause()
    return job
