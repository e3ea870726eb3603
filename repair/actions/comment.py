from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.models import Action, Event, Job
from repair.actions.base import checked_reason


def comment(actor: Actor, job: Job, *, text: str) -> Job:
    """A comment is an event, so it cannot be edited or deleted either."""
    actor.require(Ability.CONTRIBUTE)
    Event.log(Action.COMMENTED, actor, job=job, reason=checked_reason(text, what="comment"))
    return job
