"""A re-run is going well: a task has passed, the chain has stopped as asked, or all is done."""

from dataclasses import dataclass

from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.content.reported import OUTCOME, step_of
from jobs.engine.transitions import recorded, store
from jobs.errors import NotFound
from jobs.models import Action, Event, Job, Outcome, Pipeline, Rerun, State
from jobs.values import clean_text
from repair.actions.reporting import reruns
from repair.actions.reporting.access import check_may_report
from repair.actions.reporting.failures import check_ticket, job_of
from repair.actions.reporting.standing import Call, add_attempt, retire_overrides, take_source
from repair.actions.submit import checked_page


@dataclass(frozen=True)
class Passed:
    task: str
    position: int
    part: int = 0
    """Tells the tasks of a group apart."""
    parts: int = 1
    """How many tasks end its step, or 0 if it is not one of them."""
    last: bool = False
    """Its step is the chain's last."""


@transaction.atomic
def report_passed(actor: Actor, pipeline: Pipeline, *, ticket: str, passed: Passed) -> Job:
    """Record one task of a re-run. The job is done once the chain's last step has passed."""
    rerun = _rerun(actor, pipeline, ticket)
    job, mark = rerun.job, [passed.position, passed.part, passed.parts]
    if mark in rerun.passed:
        return job
    rerun.passed.append(mark)
    rerun.save(update_fields=["passed"])
    add_attempt(job, step_of(clean_text(passed.task)), Outcome.SUCCEEDED, run=rerun.run)
    if passed.last and rerun.has_passed(passed.position) and reruns.is_current(rerun):
        _complete(actor, job, "Its last task has passed.", "")
    return job


@transaction.atomic
def report_stop(actor: Actor, pipeline: Pipeline, *, ticket: str, before: Call) -> Job:
    """Pause a job of which one task was asked for, at the task that follows."""
    rerun = _rerun(actor, pipeline, ticket)
    job, source = rerun.job, before.as_source()
    if not reruns.is_current(rerun):
        return job
    reruns.end(job.reruns.all())
    changes = take_source(job.page, source) + retire_overrides(job.page, actor, sent=rerun.edits)
    Event.log(Action.REPORTED, actor, job=job, reason=f"{before.task} is next.", changes=changes)
    job.version, job.step, job.failure = job.version + 1, step_of(clean_text(before.task)), None
    if job.state == State.PAUSED:
        store(job)
        return job
    with recorded(job, Action.PAUSED, reason="Only one step was asked for."):
        job.pause()
    return job


@transaction.atomic
def report_success(
    actor: Actor, pipeline: Pipeline, *, key: str, ticket: str = "", report_id: str = ""
) -> Job:
    """Close a job, on the word of a system that reports on it as a whole."""
    check_may_report(actor, pipeline)
    key, report_id = checked_page(key, {})[0], clean_text(report_id, 200)
    if (job := job_of(pipeline, key)) is None:
        raise NotFound(f"No failure of “{key}” was reported.")
    reports = Event.objects.filter(job__page=job.page_id, action=Action.REPORTED)
    if job.is_open and not (report_id and reports.filter(detail__report=report_id).exists()):
        check_ticket(job, ticket)
        add_attempt(job, OUTCOME, Outcome.SUCCEEDED)
        _complete(actor, job, "It succeeded.", report_id)
    return job


def _rerun(actor: Actor, pipeline: Pipeline, ticket: str) -> Rerun:
    check_may_report(actor, pipeline)
    if (rerun := reruns.locked(pipeline, ticket)) is None:
        raise NotFound("No re-run has that ticket.")
    return rerun


def _complete(actor: Actor, job: Job, reason: str, report_id: str) -> None:
    reruns.end(job.reruns.all())
    Event.log(Action.REPORTED, actor, job=job, reason=reason, detail={"report": report_id})
    with recorded(job, Action.COMPLETED):
        job.version += 1
        job.succeed_elsewhere()
