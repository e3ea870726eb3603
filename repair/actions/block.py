from jobs.accounts.actors import Actor
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import Action, Job, State
from repair.actions.base import changing, checked_reason


def block(actor: Actor, job: Job, *, reason: str, version: int | None = None) -> Job:
    """A pause that shows on the board, and that no re-run lifts."""
    with changing(job, actor, version) as job:
        if job.blocked:
            raise Refusal("This job is blocked already.")
        with recorded(job, Action.BLOCKED, actor, reason=checked_reason(reason)):
            if job.state != State.PAUSED:
                job.pause()
            job.blocked = True
    return job
