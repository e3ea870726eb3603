from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.claims import pass_claim
from jobs.engine.locks import lock_job
from jobs.models import Action, Job
from jobs.policy.routing import check_may_repair
from repair.actions.base import check_claim, check_open
from repair.actions.declaration import job_action


@job_action(Ability.REPAIR, Action.CLAIMED)
def claim(actor: Actor, job: Job) -> Job:
    """Claim a job, so that nobody else changes it until the claim is released or lapses."""
    job = lock_job(job)
    check_may_repair(actor, job)
    check_open(job)
    check_claim(job, actor)
    if job.claimed_by != actor.user:
        pass_claim(job, actor.user, Action.CLAIMED, actor)
    return job
