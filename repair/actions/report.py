"""What a pipeline that runs elsewhere tells us: that a task failed, or that it then succeeded."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.fields import TASK, field_name, is_internal
from jobs.engine import records, retry
from jobs.engine.locks import lock_newest_job
from jobs.engine.opening import new_job, save_new
from jobs.engine.transitions import recorded
from jobs.errors import Conflict, NotFound, Refusal
from jobs.models import Action, Attempt, Event, Job, Outcome, Page, Pipeline
from jobs.models.blob import pack, unpack
from jobs.models.event import Change, changes_between
from jobs.pipelines.bound import current
from jobs.pipelines.schema import STEPS_ELSEWHERE
from jobs.sdk import Problem, StepError
from jobs.values import Fields, clean_text, digest, stored_as
from repair.actions.submit import checked_page

LAST_STEP = STEPS_ELSEWHERE[-1]


@dataclass(frozen=True)
class Fault:
    task: str
    message: str
    fields: Fields
    code: str = "task_failed"
    at_fault: Sequence[str] = ()
    traceback: str = ""


@transaction.atomic
def report(
    actor: Actor,
    pipeline: Pipeline,
    *,
    key: str,
    fault: Fault | None,
    ticket: str = "",
    report_id: str = "",
) -> Job:
    """Record a report.

    A fault opens a job, or sends the open one back to repair. Success closes it.

    A report with an id that was seen before changes nothing, so a caller can always repeat one.
    """
    actor.require(Ability.MANAGE)
    if pipeline.removed or not current(pipeline).site.runs_elsewhere:
        raise Refusal(
            f"The pipeline {pipeline} takes no reports: its site must be an external one."
        )
    key, source = checked_page(key, fault.fields if fault else {})
    report_id, place = clean_text(report_id, 200), next(Page.places(pipeline.site_id))
    page = Page.objects.filter(site=pipeline.site_id, key=key).first()
    if page and page.pipeline_id != pipeline.pk:
        raise Refusal(f"That key belongs to the pipeline {page.pipeline}.", field="key")
    last = lock_newest_job(page.pk) if page else None
    if last and _is_settled(last, fault, ticket, report_id):
        return last
    detail = {"report": report_id}
    if fault is None:
        if last is None:
            raise NotFound(f"No failure of “{key}” was reported.")
        return _succeed(actor, last, detail)

    page = (
        last.page
        if last
        else Page(site_id=pipeline.site_id, pipeline=pipeline, key=key, place=place)
    )
    names = {
        field_name(name): name for name in stored_as([*fault.at_fault, *fault.fields], "The report")
    }
    changes = _take_input(
        page, source | {TASK: {"name": clean_text(fault.task, 300), "names": names}}
    )
    job = (
        last
        if last and last.is_open
        else save_new([new_job(page, pipeline, last)], actor, "Reported.")[0]
    )
    Event.log(
        Action.REPORTED,
        actor,
        job=job,
        reason=f"{fault.task} failed.",
        changes=changes,
        detail=detail,
    )
    return _fail(job, fault)


def _is_settled(job: Job, fault: Fault | None, ticket: str, report_id: str) -> bool:
    reports = Event.objects.filter(job__page=job.page_id, action=Action.REPORTED)
    if (report_id and reports.filter(detail__report=report_id).exists()) or not (
        fault or job.is_open
    ):
        return True
    if ticket and (ticket != job.ticket or not job.is_open):
        raise Conflict("The job has been re-run or closed since that ticket was sent.")
    if fault and job.is_open and not job.may_run():
        raise Conflict("Someone has blocked the job, so it takes no new failure.")
    return False


def _take_input(page: Page, source: Fields) -> list[Change]:
    before = unpack(page.source)[0] if page.pk else source
    [page.source], page.source_digest, page.imported = pack(source), digest(source), False
    page.title, page.origin = page.title_from(source), f"the task {source[TASK]['name']}"
    page.save()
    return [
        change for change in changes_between(before, source) if not is_internal(change["field"])
    ]


def _attempt(job: Job, outcome: Outcome) -> Attempt:
    now, site = timezone.now(), job.page.site
    return Attempt.objects.create(
        job=job,
        run=job.run,
        step=LAST_STEP,
        pipeline_version_id=current(job.pipeline).version_id,
        worker=site.name,
        started_at=now,
        finished_at=now,
        outcome=outcome,
        input=job.page.source if outcome == Outcome.FAILED else {},
    )


def _succeed(actor: Actor, job: Job, detail: Fields) -> Job:
    _attempt(job, Outcome.SUCCEEDED)
    Event.log(Action.REPORTED, actor, job=job, reason="It succeeded.", detail=detail)
    with recorded(job, Action.COMPLETED):
        job.version += 1
        job.succeed_elsewhere()
    return job


def _fail(job: Job, fault: Fault) -> Job:
    fields = list(map(field_name, fault.at_fault)) or [""]
    error = StepError.of(
        [Problem(fault.code, fault.message, name) for name in fields], endpoint=fault.task
    )
    failure = records.record_failure(
        _attempt(job, Outcome.FAILED), error, traceback=fault.traceback
    )
    job.version += 1
    lane = retry.TABLE[failure.entry.handling][1]
    retry.send_to_repair(job, failure, lambda: job.fail_elsewhere(lane))
    retry.escalate_if_repeated(job)
    return job
