from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import Action, Job, Stage
from jobs.planning.plan import Plan
from jobs.policy.stage import stage_of_writing
from repair.actions.base import changing, checked_reason


def accept(actor: Actor, job: Job, *, reason: str, version: int | None = None) -> Job:
    """The job stays paused while a person writes it, until they send it for checks."""
    actor.require(Ability.MANAGE)
    with changing(job, actor, version) as job:
        if job.parked_at != Stage.PROPOSED:
            raise Refusal("This job is not a proposal.")
        with recorded(job, Action.ACCEPTED, actor, reason=checked_reason(reason)):
            job.parked_at = stage_of_writing(Plan.load(job).fields())
    return job
