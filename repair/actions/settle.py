"""Settles a disagreement between a correction and the source."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.locks import lock_newest_job
from jobs.engine.page_values import keep_override
from jobs.errors import Conflict, Refusal
from jobs.models import Action, Event, Job, Override, Scope, State
from jobs.models.event import Change
from jobs.planning import unsent
from jobs.planning.disagreements import stamp_of
from jobs.policy.routing import check_may_edit, check_may_repair
from repair.actions.base import checked_reason
from repair.actions.declaration import Reason, job_action
from repair.actions.repair import repair
from repair.actions.revise import revise


class Side(StrEnum):
    OURS = "ours"
    SOURCE = "source"


@job_action(Ability.REPAIR, Action.OVERRIDE_KEPT)
def settle(
    actor: Actor,
    job: Job,
    *,
    winner: Side,
    reason: Reason,
    field: Annotated[str, Field(description="only this one")] = "",
    stamp: Annotated[str, Field(description="refuse if that field's has changed")] = "",
) -> Job:
    """Keep a page's corrections that differ from its source, or take the source's values.

    Taking them is an edit, which goes through the page's checks and gates.
    """
    job, reason = lock_newest_job(job.page_id), checked_reason(reason)
    check_may_repair(actor, job)
    disputed = job.page.overrides.filter(is_disputed=True, **({"field": field} if field else {}))
    if not (overrides := list(disputed.order_by("field"))):
        raise Refusal("There is no disagreement here, or it has been settled already.")
    if stamp and stamp != stamp_of(overrides[0]):
        raise Conflict("One of the two values has changed since you saw them. Look again.")
    check_may_edit(actor, job, [each.field for each in overrides])
    if winner == Side.SOURCE:
        return _take(actor, job, overrides, reason)
    for override in overrides:
        keep_override(job.page, override)
    changes = [Change(field=each.field, old=each.theirs, new=each.value) for each in overrides]
    Event.log(Action.OVERRIDE_KEPT, actor, job=job, reason=reason, changes=changes)
    return job


def is_in_hand(job: Job) -> bool:
    """Say whether a job waits for a person's word, so that an edit must not run it."""
    waits = job.state == State.PAUSED or job.awaits_decision or not job.may_run()
    return job.is_open and (waits or bool(unsent.authors(job)))


def _take(actor: Actor, job: Job, overrides: list[Override], reason: str) -> Job:
    rerun = None if is_in_hand(job) else Scope.ONWARD
    job = job if job.is_open else revise(actor, job, reason=reason)
    # With no override a live page stays where it is, so a path has to be set.
    values = {each.field: each.theirs for each in overrides if each.field == "path" and each.theirs}
    resets = [each.field for each in overrides if each.field not in values]
    return repair(actor, job, values=values, resets=resets, rerun=rerun, reason=reason)
