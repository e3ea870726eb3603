"""Changes who holds a locked job's claim, and builds the event. `transitions.store` saves both."""

from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.models import Action, Event, Job
from jobs.models.event import Change
from jobs.policy.routing import why_excluded


def move_claim(job: Job, to: User | None, action: Action, actor: Actor, reason: str) -> Event:
    """Give the claim to someone, or to nobody.

    One that is handed over gets no time limit: its new holder may not be in until tomorrow.
    """
    old, new = (user and user.username for user in (job.claimed_by, to))
    job.drop_claim()
    if to is not None:
        job.claimed_by, job.claimed_at = to, timezone.now()
        job.claimed_until = None if action == Action.HANDED_OVER else _idle_at()
    change, detail = Change(field="claimed_by", old=old, new=new), {"from": old, "to": new}
    return Event.build(action, actor, job=job, reason=reason, changes=[change], detail=detail)


def renew(job: Job) -> None:
    if job.claimed_until:
        job.claimed_until = _idle_at()


def free_if_excluded(job: Job, actor: Actor) -> Event | None:
    """Release a claim whose holder may no longer repair the job, since it keeps everyone out."""
    if job.claimed_by is None or not (why := why_excluded(job.claimed_by, job)):
        return None
    event = move_claim(job, None, Action.RELEASED, actor, why)
    event.automatic = False  # A person's decision led to it, and another person will ask why.
    return event


def _idle_at() -> datetime:
    return timezone.now() + timedelta(seconds=settings.MENDERY_CLAIM_SECONDS)
