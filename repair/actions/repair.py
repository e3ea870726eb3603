from collections.abc import Collection, Sequence

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.reported import is_task_step
from jobs.engine import dispatch
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import Action, Job, Scope, sets
from jobs.planning.contract import pipeline_of
from jobs.planning.plan import Plan
from jobs.policy.routing import check_may_edit
from jobs.policy.stage import stage_of_writing
from jobs.values import Fields, Value
from repair.actions.base import changing, check_may_run, checked_reason, is_running_elsewhere
from repair.actions.declaration import Reason, Version, job_action
from repair.actions.overrides import save_overrides


@job_action(Ability.REPAIR, Action.RERUN, raises_version=True, route="")
def repair(
    actor: Actor,
    job: Job,
    *,
    reason: Reason,
    values: Fields | None = None,
    resets: Sequence[str] = (),
    rerun: Scope | None = Scope.ONWARD,
    version: Version = None,
) -> Job:
    """Override fields, drop overrides, and begin a new run: any or all of the three."""
    with changing(job, actor, version) as job, sets.together([job.page_id]):
        return edit_and_run(actor, job, values, resets, rerun, reason)


def edit_and_run(
    actor: Actor,
    job: Job,
    values: Fields | None,
    resets: Sequence[str],
    rerun: Scope | None,
    reason: str,
) -> Job:
    """Do that once the change has begun. With one field, it refuses before it writes anything."""
    reason = checked_reason(reason)
    if rerun is not None:
        check_may_run(job, rerun)
    if rerun == Scope.STEP and not (
        job.step in pipeline_of(job).step_names or is_task_step(job.step)
    ):
        raise Refusal(f"The step “{job.step}” is no longer in the pipeline. Re-run onward.")
    if (values or resets) and is_running_elsewhere(job):
        raise Refusal(f"Its tasks have started in {job.page.site}, so no edit can reach them.")
    edited = bool(values or resets) and _edit(actor, job, values or {}, resets, reason)
    if edited and job.waits_to_publish:
        rerun = rerun or Scope.ONWARD  # Reviewers are only shown what has been checked.
    if edited and rerun is None and job.is_moving and not job.failure_id and Plan.load(job).chain:
        rerun = Scope(job.scope)  # The request that is on its way has the values from before.
    if not edited and rerun is None:
        raise Refusal("Nothing was changed, so there is nothing to save.")
    if rerun is not None:
        detail = {"scope": rerun}
        with recorded(job, Action.RERUN, actor, reason=reason, detail=detail):
            job.rerun(rerun, expedited=actor.is_waiting)
        dispatch.run_job_soon(job)
    return job


def _edit(actor: Actor, job: Job, values: Fields, resets: Collection[str], reason: str) -> bool:
    check_may_edit(actor, job, [*values, *resets])
    plan = Plan.load(job)
    before: dict[str, Value] = {"were_overridden": sorted(plan.overrides)}
    if disputed := {name: each.seen for name, each in plan.overrides.items() if each.is_disputed}:
        before["were_disputed"] = disputed
    if changes := save_overrides(plan, actor, values, resets, reason):
        with recorded(job, Action.EDITED, actor, reason=reason, changes=changes, detail=before):
            if job.is_being_written:
                job.parked_at = stage_of_writing(plan.fields())
    return bool(changes)
