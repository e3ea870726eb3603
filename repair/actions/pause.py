from jobs.accounts.actors import Actor
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import Action, Job, State
from repair.actions.base import changing, checked_reason


def pause(actor: Actor, job: Job, *, reason: str, version: int | None = None) -> Job:
    """A step that is under way finishes and is recorded; no other starts."""
    with changing(job, actor, version) as job:
        if job.state == State.PAUSED:
            raise Refusal("This job is paused already.")
        with recorded(job, Action.PAUSED, actor, reason=checked_reason(reason)):
            job.pause()
    return job
