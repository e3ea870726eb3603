from django.db import transaction
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.locks import lock_job
from jobs.engine.moves import recorded
from jobs.models import Action, Job
from jobs.models.event import Change
from repair.actions.base import check_claim, check_open


@transaction.atomic
def claim(actor: Actor, job: Job) -> Job:
    """Say "I am on it". Nobody else can change the job until the claim is released."""
    actor.require(Ability.REPAIR)
    job = lock_job(job)
    check_open(job)
    check_claim(job, actor)
    if job.claimed_by != actor.user:
        change = Change(field="claimed_by", old=None, new=actor.name)
        with recorded(job, Action.CLAIMED, actor, changes=[change]):
            job.claimed_by, job.claimed_at = actor.user, timezone.now()
    return job
