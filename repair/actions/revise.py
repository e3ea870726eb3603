from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.locks import lock_job
from jobs.engine.opening import give_task, new_job, open_for_editing, tasks_of
from jobs.errors import Refusal, did_you_mean
from jobs.models import Action, Job
from jobs.pipelines.bound import current
from jobs.planning.plan import Plan
from jobs.policy.routing import check_may_repair
from repair.actions.base import checked_reason
from repair.actions.declaration import INTERNAL, Reason, job_action


@job_action(Ability.REPAIR, Action.REVISED)
def revise(
    actor: Actor,
    job: Job,
    *,
    reason: Reason,
    redo: Annotated[Sequence[str], INTERNAL] = (),
    task: Annotated[str, Field(description="one of the site's tasks")] = "",
) -> Job:
    """Open a new job on the page of a closed one, paused so that a person can edit it first.

    It runs the steps in `redo` even if they are fresh.
    """
    page = lock_job(job).page
    last = page.jobs.newest()
    check_may_repair(actor, last)
    reason = checked_reason(reason)
    if last.is_open:
        raise Refusal(f"This page has an open job already: {last.pk}.")
    if current(page.pipeline).site.runs_elsewhere and Plan.load(last).chain:
        raise Refusal("This job is closed. Its tasks get a new one only by failing again.")
    job = new_job(page, page.pipeline, before=last)
    job.redo = list(redo)
    if task:
        known = {each.name: each for each in tasks_of(page.site_id)}
        if task not in known:
            raise Refusal(f"{page.site} has no task “{task}”.{did_you_mean(task, known)}")
        if not page.is_live:
            raise Refusal("A task is for a page that is live.")
        give_task(job, known[task])
    return open_for_editing(job, actor, reason)
