from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.claims import pass_claim
from jobs.engine.locks import lock_job
from jobs.models import Action, Job
from repair.actions.base import check_claim


@transaction.atomic
def release(actor: Actor, job: Job) -> Job:
    """Give up one's own claim or, as a lead, anyone's."""
    actor.require(Ability.REPAIR)
    job = lock_job(job)
    if not actor.can(Ability.MANAGE):
        check_claim(job, actor)
    if job.claimed_by is not None:
        pass_claim(job, None, Action.RELEASED, actor)
    return job
