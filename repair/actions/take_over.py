from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.claims import pass_claim
from jobs.engine.locks import lock_job
from jobs.models import Action, Job
from repair.actions.base import check_open, checked_reason
from repair.actions.declaration import Reason, job_action


@job_action(Ability.MANAGE, Action.TAKEN_OVER)
def take_over(actor: Actor, job: Job, *, reason: Reason) -> Job:
    """As a lead, claim a job that someone else has."""
    job = lock_job(job)
    check_open(job)
    pass_claim(job, actor.user, Action.TAKEN_OVER, actor, checked_reason(reason))
    return job
