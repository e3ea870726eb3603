from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import Action, Job, State
from repair.actions.base import changing, checked_reason
from repair.actions.declaration import Button, Reason, Version, job_action


@job_action(
    Ability.REPAIR,
    Action.BLOCKED,
    raises_version=True,
    button=Button(
        "Block",
        "It waits for something outside Mendery, and nobody can run it.",
        when=lambda job: not job.blocked,
    ),
)
def block(actor: Actor, job: Job, *, reason: Reason, version: Version = None) -> Job:
    """Block a job until someone unblocks it. That shows on the board, and no re-run lifts it."""
    with changing(job, actor, version) as job:
        if job.blocked:
            raise Refusal("This job is blocked already.")
        with recorded(job, Action.BLOCKED, actor, reason=checked_reason(reason)):
            if job.state != State.PAUSED:
                job.pause()
            job.blocked = True
    return job
