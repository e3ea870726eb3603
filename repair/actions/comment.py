from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.models import Action, Event, Job
from repair.actions.base import checked_reason
from repair.actions.declaration import job_action


@job_action(Ability.CONTRIBUTE, Action.COMMENTED, route="comments")
def comment(actor: Actor, job: Job, *, text: str) -> Job:
    """Add a comment to a job's timeline. It is an event, so it cannot be edited or deleted."""
    Event.log(Action.COMMENTED, actor, job=job, reason=checked_reason(text, what="comment"))
    return job
