"""Passes, renews and lapses claims. They last only while their holder is at work on the job."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from jobs.accounts.actors import SYSTEM, Actor
from jobs.accounts.models import User
from jobs.engine.locks import lock_job
from jobs.engine.periodic import ROWS_PER_PASS, for_each
from jobs.engine.transitions import recorded
from jobs.models import Action, Job
from jobs.models.event import Change


def pass_claim(job: Job, to: User | None, action: Action, actor: Actor, reason: str = "") -> None:
    """Give a locked job's claim to someone, or to nobody."""
    old, new = (user and user.username for user in (job.claimed_by, to))
    change = Change(field="claimed_by", old=old, new=new)
    with recorded(
        job, action, actor, reason=reason, changes=[change], detail={"from": old, "to": new}
    ):
        job.drop_claim()
        if to is not None:
            job.claimed_by, job.claimed_at = to, timezone.now()
            renew(job)


def renew(job: Job) -> None:
    if job.claimed_by_id:
        job.claimed_until = timezone.now() + timedelta(seconds=settings.MENDERY_CLAIM_SECONDS)


def lapse_idle_claims() -> int:
    idle = Job.objects.filter(claimed_until__lte=timezone.now())
    return for_each(list(idle[:ROWS_PER_PASS]), _lapse)


@transaction.atomic
def _lapse(seen: Job) -> bool:
    job = lock_job(seen)
    if job.claimed_until is None or job.claimed_until > timezone.now():
        return False
    pass_claim(job, None, Action.RELEASED, SYSTEM, f"{job.claimed_by} had left it idle.")
    return True
