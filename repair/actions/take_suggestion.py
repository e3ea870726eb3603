from typing import Annotated

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.locks import lock_job
from jobs.errors import NotFound, Refusal
from jobs.models import Action, Job, Page
from jobs.values import Fields
from repair.actions.base import checked_reason
from repair.actions.declaration import INTERNAL, Reason, Version, job_action
from repair.actions.repair import repair
from repair.actions.set_contract import set_contract


@job_action(
    Ability.REPAIR,
    Action.EDITED,
    raises_version=True,
    name="take",
    said="The suggestion is saved as your edit. Re-run the job when you are ready.",
)
def take_suggestion(
    actor: Actor,
    job: Job,
    *,
    suggestion: int,
    reason: Reason,
    values: Annotated[Fields | None, INTERNAL] = None,
    version: Version = None,
) -> Job:
    """Save what a model suggested as the actor's own edit, under the rules of any other.

    `values` are other fields to save with it.
    """
    job = lock_job(job)
    taken = job.suggestions.filter(pk=suggestion).first()
    if taken is None:
        raise NotFound(f"This job has no suggestion {suggestion}.")
    if not (taken.values or taken.terms):
        raise Refusal("That suggestion has nothing to apply.")
    reason = f"{checked_reason(reason)} (Suggested by {taken.usage['model']}.)"
    if "body" in taken.values:
        Page.objects.filter(pk=job.page_id).update(took_model_text=True)
    if taken.terms:
        job = set_contract(actor, job, taken.terms, reason=reason, version=version)
    else:
        edits = {**(values or {}), **taken.values}
        job = repair(actor, job, values=edits, rerun=None, reason=reason, version=version)
    taken.taken_by = actor.name
    taken.save(update_fields=["taken_by"])
    return job
