from typing import Annotated

from pydantic import Field

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.diffs import merged
from jobs.content.fields import PLACE
from jobs.engine import page_values, work
from jobs.engine.locks import lock_job
from jobs.errors import Refusal
from jobs.models import Action, Event, Job, Override, Page
from jobs.planning.plan import Plan
from jobs.policy.routing import check_may_repair
from jobs.values import Fields, Value, as_text
from repair.actions.declaration import Reason, Version, job_action
from repair.actions.overrides import made_by, with_edits
from repair.actions.repair import repair


@job_action(Ability.REPAIR, Action.EDITED, raises_version=True, said="The edit is undone.")
def undo(
    actor: Actor,
    job: Job,
    *,
    event: Annotated[int, Field(description="the id of the edit, from the job's events")],
    reason: Reason,
    version: Version = None,
) -> Job:
    """Undo an edit, by a new one. It may be an earlier job's."""
    job = lock_job(job)
    check_may_repair(actor, job)
    edit = Event.objects.filter(pk=event, action=Action.EDITED, job__page=job.page).first()
    if edit is None:
        raise Refusal("This page has no such edit.")
    values, resets, place = _reversed(actor, Plan.load(job), edit)
    if place is not None and job.is_open:
        work.set_override(job, PLACE, made_by(actor, job.page, place, reason), actor, reason)
    job = repair(
        actor, job, values=values, resets=resets, rerun=None, reason=reason, version=version
    )
    for name in values.keys() & edit.detail.get("were_disputed", {}):
        page_values.dispute_again(job.page, name, edit.detail["were_disputed"][name])
    return job


def as_undone(actor: Actor, plan: Plan, edit: Event) -> Plan:
    """Return the plan as it would be with the edit undone. Nothing is stored."""
    values, resets, place = _reversed(actor, plan, edit)
    undone = with_edits(plan, values, resets)
    if place is not None:
        undone.overrides[PLACE] = Override(field=PLACE, value=place)
    return undone


def _reversed(actor: Actor, plan: Plan, edit: Event) -> tuple[Fields, list[str], str | None]:
    """Return the values and resets that undo an edit, and where its page must move back to."""
    page, values, resets, place = plan.job.page, {}, [], None
    for change in edit.changes:
        name = change["field"]
        label = plan.label_of(name)
        if plan.chain and _was_sent(plan, name, change["new"]):
            raise Refusal(f"“{label}” has been sent to {page.site}, and cannot be called back.")
        if (now := plan.fields().get(name)) != change["new"]:
            is_by_itself = name == "body" and actor.batch is None and not plan.task
            texts = map(as_text, (change["new"], change["old"], now))
            if not is_by_itself or (rest := merged(*texts)) is None:
                raise Refusal(f"“{label}” has changed again since. Undo the later edit first.")
            values[name] = rest  # The later edits were to other passages, and stay.
        elif name in edit.detail["were_overridden"]:
            values[name] = change["old"]
        else:
            resets.append(name)
            if name == "path" and page.path == change["new"]:  # It would otherwise stay there.
                place = change["old"] if change["old"] and _was_live_before(page, edit) else ""
    return values, resets, place


def _was_sent(plan: Plan, name: str, value: Value) -> bool:
    """Say whether another system has taken a correction, or is about to report that it has."""
    started = plan.job.reruns.exclude(started_at=None)
    taken = started if name not in plan.overrides else started.filter(ended=False)
    return any((name, value) in edits.items() for edits in taken.values_list("edits", flat=True))


def _was_live_before(page: Page, edit: Event) -> bool:
    return Event.objects.filter(job__page=page, action=Action.PUBLISHED, pk__lt=edit.pk).exists()
