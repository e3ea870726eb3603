from contextlib import suppress

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Job, State
from repair.actions.claim import claim
from repair.queries import queue

TRIES = 10  # Colleagues who click at the same moment go for the same jobs.


def claim_next(actor: Actor) -> Job | None:
    """Claim the most urgent job that the actor could fix: their own first, then anybody's."""
    actor.require(Ability.REPAIR)
    jobs = Job.objects.in_repair().order_by(*queue.ORDER)
    if not actor.can(Ability.OPERATE):
        jobs = jobs.exclude(state=State.FAILED_PERMANENT)
    for whose in (queue.belonging_to(actor.user), queue.UNASSIGNED):
        for job in jobs.filter(whose)[:TRIES]:
            with suppress(Refusal):
                return claim(actor, job)
    return None
