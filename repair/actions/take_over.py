from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.claims import pass_claim
from jobs.engine.locks import lock_job
from jobs.models import Action, Job
from repair.actions.base import check_open, checked_reason


@transaction.atomic
def take_over(actor: Actor, job: Job, *, reason: str) -> Job:
    """Claim a job whoever has it."""
    actor.require(Ability.MANAGE)
    job = lock_job(job)
    check_open(job)
    pass_claim(job, actor.user, Action.TAKEN_OVER, actor, checked_reason(reason))
    return job
