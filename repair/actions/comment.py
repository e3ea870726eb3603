from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.markdown import cut_at_word
from jobs.content.passages import one_line
from jobs.models import Action, Event, Job, Thread
from jobs.values import Fields
from repair.actions.base import checked_reason
from repair.actions.declaration import job_action
from repair.alerts.notifications import tell_those_addressed

LONGEST_QUOTED = 120


@job_action(Ability.CONTRIBUTE, Action.COMMENTED, route="comments")
def comment(actor: Actor, job: Job, *, text: str) -> Job:
    """Add a comment to a job's timeline. It is an event, so it cannot be edited or deleted."""
    log_comment(actor, job, text)
    return job


def log_comment(actor: Actor, job: Job, text: str, thread: Thread | None = None) -> None:
    text, detail = checked_reason(text, what="comment"), naming(thread) if thread else {}
    tell_those_addressed(Event.log(Action.COMMENTED, actor, job=job, reason=text, detail=detail))


def naming(thread: Thread) -> Fields:
    """Return the detail by which an event names its thread."""
    return {"thread": thread.pk, "quote": cut_at_word(one_line(thread.quote), LONGEST_QUOTED)}
