from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Event, Job, State
from repair.actions.claim import claim
from repair.queries import queue

TRIES = 25  # Colleagues who click at the same moment go for the same jobs.
PASSED_OVER_FOR = timedelta(hours=1)


def claim_next(actor: Actor, among: QuerySet[Job] | None = None) -> Job | None:
    """Claim the most urgent job that the actor could fix: their own first, then anybody's."""
    jobs = (Job.objects.all() if among is None else among).order_by(*queue.ORDER)
    return claim_first(actor, map(jobs.filter, (queue.belonging_to(actor.user), queue.UNASSIGNED)))


def claim_first(actor: Actor, stretches: Iterable[QuerySet[Job]]) -> Job | None:
    """Claim the first of these jobs that the actor could fix, and has not lately let go."""
    actor.require(Ability.REPAIR)
    for job in _candidates(actor, stretches):
        with suppress(Refusal):
            return claim(actor, job)
    return None


def _candidates(actor: Actor, stretches: Iterable[QuerySet[Job]]) -> Iterator[Job]:
    lately = Event.objects.filter(job=OuterRef("pk"), at__gt=timezone.now() - PASSED_OVER_FOR)
    let_go = Exists(lately.filter(action=Action.RELEASED, actor=actor.name))
    for jobs in stretches:
        jobs = jobs.filter(queue.belonging_to(actor.user) | queue.UNASSIGNED, ~let_go)
        if not actor.can(Ability.OPERATE):
            jobs = jobs.exclude(state=State.FAILED_PERMANENT)
        yield from jobs.filter(stuck_at__isnull=False)[:TRIES]
