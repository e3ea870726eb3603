from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.publicity import MARKS
from jobs.engine import work
from jobs.engine.locks import lock_job, lock_newest_job
from jobs.engine.transitions import recorded
from jobs.errors import Refusal, did_you_mean
from jobs.models import Action, Job, Page, Work
from jobs.planning.contract import contract_of
from jobs.planning.plan import Plan
from jobs.planning.work import as_changes, net, noticeable
from jobs.policy.owners import adopt_terms
from jobs.policy.priority import prioritise
from jobs.policy.routing import check_may_edit
from jobs.values import as_text
from repair.actions.base import changing, checked_reason
from repair.actions.declaration import Reason, job_action
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.actions.set_contract import set_contract

Layer = Work.Layer


@job_action(
    Ability.REPAIR,
    Action.PICKED_UP,
    raises_version=True,
    said="The work is in this job now. It waits until someone runs the job.",
)
def pick_up(
    actor: Actor,
    job: Job,
    *,
    reason: Reason,
    fields: Annotated[list[str] | None, Field(description="only these")] = None,
) -> Job:
    """Pick up the work that a closed job set aside, in the page's open job or a new one.

    That job then waits, so that a person can read it before it runs.
    """
    target, reason = lock_newest_job(job.page_id), checked_reason(reason)
    changes = _chosen(list(job.work.set_aside()), fields)
    check_may_edit(actor, target, [each.field for each in noticeable(changes)])
    if not target.is_open:
        target = revise(actor, target, reason=reason)
    with changing(target, actor, None) as target:
        with recorded(target, Action.PICKED_UP, actor, reason=reason, detail={"from_job": job.pk}):
            if target.is_moving or target.waits_to_publish:
                target.pause()
        take_up(actor, target, changes, reason)
    return lock_job(target)


def take_up(actor: Actor, job: Job, changes: Sequence[Work], reason: str) -> None:
    """Make changes that were set aside the pending work of an open, locked job."""
    Work.objects.filter(pk__in=[each.pk for each in changes]).update(state=Work.State.PICKED_UP)
    of = {layer: [each for each in net(changes) if each.layer == layer] for layer in Layer}
    if of[Layer.SOURCE]:
        _take_source(actor, job, of[Layer.SOURCE], reason)
    if of[Layer.DRAFT]:
        Page.objects.filter(pk=job.page_id).update(took_model_text=True)
    _take_edits(actor, lock_job(job), [*of[Layer.DRAFT], *of[Layer.OVERRIDE]], reason)
    terms = {
        c.field: c.new for c in of[Layer.CONTRACT] if c.new != getattr(contract_of(job), c.field)
    }
    if terms:
        set_contract(actor, job, terms, reason=reason)


def _chosen(aside: list[Work], fields: Sequence[str] | None) -> list[Work]:
    """Return the changes to these fields or to all, with what the importer noted beside them.

    An imported value brings its row's marks along, or a draft's text could go live without them.
    """
    known = [each.field for each in noticeable(aside)]
    if not known:
        raise Refusal("This job has no work set aside, or it has been picked up already.")
    for name in set(fields or ()) - set(known):
        raise Refusal(f"No work on “{name}” is set aside.{did_you_mean(name, known)}")
    if fields is not None and not fields:
        raise Refusal("Choose what to pick up.")
    chosen = [each for each in aside if each.field in (fields or known)]
    if fields is None or any(each.layer == Layer.SOURCE for each in chosen):
        rest = (each for each in aside if each.layer == Layer.SOURCE and each not in chosen)
        chosen += [each for each in rest if each.field not in known or each.field in MARKS]
    return chosen


def _take_source(actor: Actor, job: Job, changes: Sequence[Work], reason: str) -> None:
    taken = as_changes(work.pick_up_source(job, changes, actor))
    with recorded(job, Action.SOURCE_CHANGED, actor, reason=reason, changes=taken):
        adopt_terms(job)
        prioritise(job)


def _take_edits(actor: Actor, job: Job, changes: Sequence[Work], reason: str) -> None:
    """Save them as the actor's own edit, under the rules of any other. The later of two wins."""
    plan, last = Plan.load(job), {each.field: each for each in changes}
    now = plan.fields()
    values = {
        n: c.new for n, c in last.items() if c.after and as_text(c.new) != as_text(now.get(n))
    }
    resets = [name for name, each in last.items() if not each.after and name in plan.overrides]
    if values or resets:
        repair(actor, job, values=values, resets=resets, rerun=None, reason=reason)
