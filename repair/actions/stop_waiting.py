from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.reported import OUTCOME
from jobs.engine import records, retry
from jobs.errors import Refusal
from jobs.models import Action, Event, Job
from jobs.planning.plan import Plan
from jobs.sdk import StepError
from repair.actions.base import changing, check_not_held_up, checked_reason, is_running_elsewhere
from repair.actions.declaration import Button, Reason, Version, job_action


@job_action(
    Ability.REPAIR,
    Action.STOPPED_WAITING,
    raises_version=True,
    button=Button(
        "Stop waiting",
        "If you know that its tasks were lost. You can then re-run them.",
        when=is_running_elsewhere,
    ),
)
def stop_waiting(actor: Actor, job: Job, *, reason: Reason, version: Version = None) -> Job:
    """Send a job back to repair whose tasks have started in another system, and not reported."""
    with changing(job, actor, version) as job:
        check_not_held_up(job)
        if not is_running_elsewhere(job):
            raise Refusal("This job is not waiting for another system's tasks.")
        Event.log(Action.STOPPED_WAITING, actor, job=job, reason=checked_reason(reason))
        plan, site = Plan.load(job), job.page.site.name
        error = StepError("no_report", f"{site} has not reported how its tasks ended.")
        failure = records.record_found(plan, plan.pipeline.step_named(OUTCOME), error, site)
        retry.route_reported(job, failure, None)
    return job
