from typing import Annotated

from pydantic import Field

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine import dispatch
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import Action, Job
from jobs.values import Fields
from repair.actions.base import changing, checked_reason
from repair.actions.contract_changes import apply_terms
from repair.actions.declaration import Reason, Version, job_action

DECIDE_WHAT_IT_WAITS_FOR = {"gates", "references", "publish_after", "link_targets"}


@job_action(Ability.REPAIR, Action.CONTRACT_CHANGED, raises_version=True, route="contract")
def set_contract(
    actor: Actor,
    job: Job,
    terms: Annotated[Fields, Field(description='such as {"goal": "..."}')],
    *,
    reason: Reason,
    version: Version = None,
) -> Job:
    """Change terms of a job's contract."""
    with changing(job, actor, version) as job:
        return change_terms(actor, job, terms, reason)


def change_terms(actor: Actor, job: Job, terms: Fields, reason: str) -> Job:
    """Do that once the change has begun. It refuses before it writes anything."""
    reason = checked_reason(reason)
    changes = apply_terms(actor, job, terms)
    if not changes:
        raise Refusal("Nothing was changed, so there is nothing to save.")
    waiting = job.waits_to_publish
    with recorded(job, Action.CONTRACT_CHANGED, actor, reason=reason, changes=changes):
        if waiting and DECIDE_WHAT_IT_WAITS_FOR & {change["field"] for change in changes}:
            job.rerun(expedited=actor.is_waiting)
            dispatch.run_job_soon(job)
    return job
