from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content import checks
from jobs.engine import dispatch
from jobs.engine.preview import preview
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import Action, Job
from jobs.models.event import Change
from jobs.planning.plan import Plan
from jobs.policy.routing import check_may_edit
from repair.actions.base import changing, check_may_run, checked_reason
from repair.actions.declaration import Reason, Version, job_action


@job_action(Ability.REPAIR, Action.WAIVED, raises_version=True)
def waive(
    actor: Actor, job: Job, *, code: str, field: str, reason: Reason, version: Version = None
) -> Job:
    """Let a job past one check on one field, for as long as the value stays as it is."""
    with changing(job, actor, version) as job:
        reason, plan = checked_reason(reason), Plan.load(job)
        check_may_run(job)
        check_may_edit(actor, job, [field])
        problems = job.failure.problems if job.failure else []
        problem = next((p for p in problems if (p["code"], p["field"]) == (code, field)), None)
        if problem is None:
            raise Refusal("The job has not stopped on that check.")
        if problem["message"] not in [each.message for each in preview(plan).problems]:
            raise Refusal("That field has changed since the job stopped. Re-run it first.")
        if not plan.may_waive(problem):
            raise Refusal("The pipeline does not allow this check to be waived.")

        change = Change(field=f"waived_{code}", old=None, new=problem["message"])
        with recorded(job, Action.WAIVED, actor, reason=reason, changes=[change]):
            job.waivers = [*job.waivers, checks.waiver(code, field, plan.fields().get(field))]
            job.rerun(expedited=actor.is_waiting)
        dispatch.run_job_soon(job)
    return job
