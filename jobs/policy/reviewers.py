"""Who may decide a gate, and who may not approve because the work is theirs."""

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.models import Action, Event, Job
from jobs.pipelines.gates import ADDRESSING, Gate

CHANGE_CONTENT = (Action.CREATED, Action.PROPOSED, Action.SOURCE_CHANGED, Action.EDITED)


def may_decide(actor: Actor, gate: Gate) -> bool:
    return actor.can(Ability.REVIEW) and (not gate.reviewers or actor.name in gate.reviewers)


def is_own_work(actor: Actor, job: Job) -> bool:
    """The actor was the last person to change the page, or the last to change more than its URL.

    Without the second half, a colleague's tweak to a path would let a writer approve their text.
    """
    by_people = Event.objects.filter(job__page=job.page_id, action__in=CHANGE_CONTENT)
    for event in by_people.exclude(user=None).order_by("-id"):
        if event.user == actor.user:
            return True
        if {change["field"] for change in event.changes} - set(ADDRESSING) or not event.changes:
            return False
    return False
