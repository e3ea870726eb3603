"""A task has failed: open a job, or send the open one back to repair."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.content.fields import field_name
from jobs.content.reported import OUTCOME, Task, step_of
from jobs.engine import records, retry
from jobs.engine.locks import lock_newest_job
from jobs.engine.opening import new_job, save_new
from jobs.engine.transitions import store
from jobs.errors import Conflict, Refusal
from jobs.intake.keys import LONGEST_KEY
from jobs.models import Action, Attempt, Event, Job, Outcome, Page, Pipeline, Rerun, Scope, State
from jobs.models.blob import unpack
from jobs.sdk import Problem, StepError
from jobs.values import clean_text
from repair.actions.reporting import reruns
from repair.actions.reporting.access import check_may_report
from repair.actions.reporting.standing import Call, add_attempt, retire_overrides, take_source
from repair.actions.submit import checked_page


@dataclass(frozen=True, kw_only=True)
class Fault(Call):
    message: str
    code: str = "task_failed"
    at_fault: Sequence[str] = ()
    messages: Mapping[str, str] = field(default_factory=dict)
    """For a field at fault that has a sentence of its own."""
    traceback: str = ""
    place: str = ""
    retry_after: float | None = None
    refused: bool = False
    """The system would not start the re-run, so it has taken none of the corrections."""


@transaction.atomic
def report_failure(
    actor: Actor,
    pipeline: Pipeline,
    *,
    key: str,
    fault: Fault,
    ticket: str = "",
    report_id: str = "",
) -> Job:
    """Record a failure. A report with an id that was seen before changes nothing."""
    check_may_report(actor, pipeline)
    key, source = checked_page(key, {})[0], fault.as_source(fault.at_fault)
    report_id, place = clean_text(report_id, 200), next(Page.places(pipeline.site_id))
    keys = _keys_for(key, fault)
    if report_id and (job := _took_it_already(pipeline, keys, report_id)):
        return job

    rerun = reruns.locked(pipeline, ticket)
    if rerun and reruns.is_current(rerun) and (fault.chain or fault.refused):
        last: Job | None = rerun.job
    elif rerun and fault.refused:
        return rerun.job  # Nothing ran, and the job has moved on.
    else:
        key, last = _key_and_job(pipeline, keys, fault)
        if last and not fault.chain:
            check_ticket(last, ticket)
            if last.is_open and not last.may_run():
                raise Conflict("Someone has blocked the job, so it takes no new failure.")
        rerun = None

    page = last.page if last else Page(site=pipeline.site, pipeline=pipeline, key=key, place=place)
    # With no chain, a refusal says nothing new about the task.
    changes = [] if rerun and not fault.chain else take_source(page, source)
    if fault.chain and last:
        sent = rerun.edits if rerun and not fault.refused else {}
        changes += retire_overrides(page, actor, sent=sent if last.is_open else None)
    is_open = last and last.is_open
    [job] = (
        [last]
        if last and is_open
        else save_new([new_job(page, pipeline, last)], actor, "Reported.")
    )
    reason, detail = f"{fault.task} failed.", {"report": report_id}
    if fault.refused:
        reason = "The re-run was refused."
    Event.log(Action.REPORTED, actor, job=job, reason=reason, changes=changes, detail=detail)
    _fail(job, fault, rerun)
    return job


def check_ticket(job: Job, ticket: str) -> None:
    if ticket and (ticket.partition(".")[0] != job.ticket or not job.is_open):
        raise Conflict("The job has been re-run or closed since that ticket was sent.")


def job_of(pipeline: Pipeline, key: str) -> Job | None:
    """Lock and return the newest job that has this key."""
    page = Page.objects.filter(site=pipeline.site_id, key=key).first()
    if page and page.pipeline_id != pipeline.pk:
        raise Refusal(f"That key belongs to the pipeline {page.pipeline}.", field="key")
    return lock_newest_job(page.pk) if page else None


def _keys_for(key: str, fault: Fault) -> list[str]:
    """Return the key, and the one that the failure gets while other work is open under that."""
    ending = f" ({fault.chain.variant[:8]})" if fault.chain and fault.chain.variant else ""
    return list(dict.fromkeys([key, key[: LONGEST_KEY - len(ending)] + clean_text(ending)]))


def _took_it_already(pipeline: Pipeline, keys: Sequence[str], report_id: str) -> Job | None:
    pages = Page.objects.filter(site=pipeline.site_id, key__in=keys, pipeline=pipeline)
    reports = Event.objects.filter(job__page__in=pages, action=Action.REPORTED)
    event = reports.filter(detail__report=report_id).first()
    return event.job.page.jobs.newest() if event and event.job else None


def _key_and_job(pipeline: Pipeline, keys: Sequence[str], fault: Fault) -> tuple[str, Job | None]:
    """Choose where a failure goes. Joining a job with another chain would drop that one's tasks."""
    own, other = job_of(pipeline, keys[0]), job_of(pipeline, keys[-1])
    if other and other.is_open:
        return keys[-1], other
    task = Task.of(unpack(own.page.source)[0]) if own and own.is_open else None
    if task and task.chain and fault.chain and task.chain.variant != fault.chain.variant:
        return keys[-1], other
    return keys[0], own


def _fail(job: Job, fault: Fault, rerun: Rerun | None) -> None:
    reruns.end(job.reruns.all())
    if fault.chain and not rerun:
        job.scope = Scope.ONWARD
        for names in fault.chain.steps[: fault.chain.position]:
            add_attempt(job, step_of(names[-1]), Outcome.SUCCEEDED, fingerprint=Attempt.COUNTED)
    problems = [
        Problem(fault.code, fault.messages.get(name, fault.message), field_name(name))
        for name in fault.at_fault or [""]
    ]
    failure = records.record_failure(
        add_attempt(job, step_of(fault.task) if fault.chain or rerun else OUTCOME, Outcome.FAILED),
        StepError.of(problems, endpoint=fault.task),
        traceback=fault.traceback,
        place=clean_text(fault.place).replace(":", " "),
    )
    job.version += 1
    if not job.may_run():
        job.failure, job.step = failure, failure.step
        store(job)
        return
    # A correction that nobody has sent must not go out by itself, and a person's pause holds.
    waits_for_a_person = job.state == State.PAUSED or job.page.overrides.exists() or fault.refused
    by_itself = fault.chain and fault.chain.safe_to_repeat and not waits_for_a_person
    seconds = retry.seconds_until_retry(job, failure, fault.retry_after) if by_itself else None
    retry.route_reported(job, failure, seconds)
