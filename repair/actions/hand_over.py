from typing import Annotated

from pydantic import Field

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.claims import pass_claim
from jobs.engine.locks import lock_job
from jobs.models import Action, Job
from jobs.policy.routing import check_may_be_given, check_may_repair
from repair.actions.base import check_claim, check_open, checked_reason
from repair.actions.declaration import Reason, job_action
from repair.queries.lookups import user_named


@job_action(Ability.REPAIR, Action.HANDED_OVER)
def hand_over(
    actor: Actor,
    job: Job,
    *,
    to: Annotated[str, Field(description="their user name")],
    reason: Reason,
) -> Job:
    """Hand a job to a colleague. It is theirs until they give it up, or it closes."""
    job = lock_job(job)
    check_may_repair(actor, job)
    check_open(job)
    if not actor.can(Ability.MANAGE):
        check_claim(job, actor)
    colleague = user_named(to)
    check_may_be_given(colleague, job)
    pass_claim(job, colleague, Action.HANDED_OVER, actor, checked_reason(reason))
    return job
