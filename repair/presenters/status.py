"""One status in words, out of a job's state, stage and visibility."""

from dataclasses import dataclass

from jobs.content.reported import HAND_BACK, STEPS_ELSEWHERE
from jobs.models import Failure, Job, Outcome, State
from jobs.pipelines.bound import BoundStep, step_label
from jobs.pipelines.schema import DEPLOY, RECHECK
from jobs.planning.plan import Plan
from repair.presenters import tasks


@dataclass(frozen=True)
class Status:
    words: str
    tone: str


# By state, but for `retry_wait`, which is under the names of `queries.statuses.WAITS`.
STATUSES: dict[str, Status] = {
    State.QUEUED: Status("Queued", "busy"),
    State.RUNNING: Status("Running", "busy"),
    "retrying": Status("Will retry", "busy"),
    "turned_away": Status("Waiting for a service", "busy"),
    "scheduled": Status("Scheduled", "busy"),
    State.NEEDS_MANUAL_REPAIR: Status("Needs a fix", "bad"),
    State.FAILED_TRANSIENT: Status("Needs a re-run", "warn"),
    State.FAILED_PERMANENT: Status("Needs an engineer", "bad"),
    State.AWAITING_REVIEW: Status("Waiting for review", "warn"),
    State.PAUSED: Status("Paused", "quiet"),
    State.COMPLETED: Status("Done", "good"),
    State.ABANDONED: Status("Abandoned", "quiet"),
}


def status_of(job: Job) -> Status:
    if job.blocked:
        return Status("Blocked", "bad")
    if job.snoozed_until:
        return Status("Snoozed", "quiet")
    if job.held:
        return Status("Waiting for launch", "quiet")
    if job.parked_at:
        return Status("Being written" if job.is_being_written else "Proposed", "quiet")
    if job.is_scheduled:
        return STATUSES["scheduled"]
    if job.waiting_on and job.step == DEPLOY:
        return Status("Waiting for a deploy", "busy")
    if job.waiting_on:
        return Status(f"Waiting for {job.waiting_on}", "busy")
    return STATUSES["retrying" if job.state == State.RETRY_WAIT else job.state]


@dataclass(frozen=True)
class StripStep:
    label: str
    mark: str
    """One of: done, failed, running, waiting, stale, to come, not needed, not run, not reported."""


def strip_of(plan: Plan) -> list[StripStep]:
    job = plan.job
    to_run = {step.name for step in plan.remaining()} if job.is_open else set()

    def mark(step: BoundStep) -> str:
        attempt, review = plan.latest.get(step.name), step.gate and plan.reviews.get(step.gate.name)
        if step.name == job.step and job.state in (State.RUNNING, State.AWAITING_REVIEW):
            return "running" if job.state == State.RUNNING else "waiting"
        if step.name == job.step == DEPLOY and job.waiting_on:
            return "waiting"
        if job.failure and job.failure.step == step.name:
            return "failed"
        if plan.is_needless(step):
            return "not needed"
        # What an abandoned job inherited says nothing of its own work.
        last = review or attempt
        if job.state == State.ABANDONED and not (last and last.job_id == job.pk):
            return "not run"
        approved = review and review.passes
        if not (approved or (attempt and attempt.outcome == Outcome.SUCCEEDED)):
            return "to come"
        return "stale" if step.name in to_run else "done"

    steps = [StripStep(step.label, mark(step)) for step in plan.pipeline.steps]
    if plan.task:
        theirs = list(map(StripStep, tasks.labels_of(plan.task), tasks.marks_of(plan)))
        at = tasks.position_of(plan.task)
        return [*theirs[:at], *steps[: -len(STEPS_ELSEWHERE)], *theirs[at:]]
    if job.failure and job.failure.step not in plan.pipeline.step_names:
        steps.append(StripStep(f"{step_label(job.failure.step)} (removed)", "failed"))
    return steps


def is_it_safe(plan: Plan) -> str:
    """Answer the question "Is it safe to try again?" for a job."""
    if (failure := plan.job.failure) is None:
        return ""
    if plan.task and failure.step != HAND_BACK:
        return tasks.is_it_safe(plan.task)
    return _is_it_safe(plan, failure)


def _is_it_safe(plan: Plan, failure: Failure) -> str:
    job = plan.job
    if failure.code == "changed_since_backup":
        return "Not before you have looked: it would replace what the site has."
    if job.awaits_decision:
        return "Not before you have looked: it could be sent twice."
    if failure.code == "cms_conflict":
        return "Yes. Nothing is overwritten until someone chooses that."
    if failure.step == RECHECK:
        return "Yes. The job ends by opening the live page again."
    if failure.code.startswith("model_"):
        return "Yes. It asks the model again, which uses tokens."
    if failure.code == "changes_requested":
        return "Yes. Nothing is published until it has been approved."
    if job.state == State.FAILED_PERMANENT:
        return "Yes, but it will stop again until its cause is mended."
    if failure.retryable:
        return "Yes." if plan.task else "Yes. Nothing is published twice."
    return "Yes, but it will stop again unless something changes."
