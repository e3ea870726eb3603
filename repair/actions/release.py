from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.claims import pass_claim
from jobs.engine.locks import lock_job
from jobs.models import Action, Job
from repair.actions.base import check_claim
from repair.actions.declaration import job_action


@job_action(Ability.REPAIR, Action.RELEASED)
def release(actor: Actor, job: Job) -> Job:
    """Release one's own claim on a job or, as a lead, anyone's."""
    job = lock_job(job)
    if not actor.can(Ability.MANAGE):
        check_claim(job, actor)
    if job.claimed_by is not None:
        pass_claim(job, None, Action.RELEASED, actor)
    return job
