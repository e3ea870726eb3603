"""Passes claims on, and ends those that are idle or whose holders have lost the right."""

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from jobs.accounts.actors import SYSTEM, Actor
from jobs.accounts.models import User
from jobs.engine.holders import free_if_excluded, move_claim
from jobs.engine.locks import lock_job
from jobs.engine.periodic import ROWS_PER_PASS, for_each
from jobs.engine.transitions import store
from jobs.models import Action, Job, State
from jobs.policy.routing import active_rules, why_excluded


def pass_claim(job: Job, to: User | None, action: Action, actor: Actor, reason: str = "") -> None:
    """Give a locked job's claim to someone, or to nobody."""
    store(job, move_claim(job, to, action, actor, reason))


def reassign(actor: Actor) -> None:
    """Follow a change of rules, teams or roles, in its transaction.

    Claims are freed at once. Teams and owners are the scheduler's to work out, as there may be
    very many.
    """
    claimed, rules = Q(claimed_by__isnull=False), active_rules()
    for seen in Job.objects.filter(claimed).order_by("page"):
        is_excluded = seen.claimed_by and why_excluded(seen.claimed_by, seen, rules)
        if is_excluded and (event := free_if_excluded(job := lock_job(seen), actor)):
            store(job, event)
    stopped = Q(stuck_at__isnull=False) | Q(state=State.PAUSED, held=False)
    affected = Job.objects.open().filter(stopped | claimed | Q(owner__isnull=False))
    affected.update(priority_at=timezone.now())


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
