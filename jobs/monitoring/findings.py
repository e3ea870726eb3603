"""Keeps one finding for each page and code, on its open job or a new one. Lock the page first."""

from collections.abc import Collection, Sequence
from dataclasses import asdict

from django.db.models import Q, QuerySet

from jobs.accounts.actors import SYSTEM, Actor
from jobs.engine import records, retry, work
from jobs.engine.locks import lock_job
from jobs.engine.opening import give_task, new_job, open_by_itself, tasks_of
from jobs.engine.transitions import recorded
from jobs.models import Action, Event, Finding, Job, Page, State
from jobs.models.event import Change
from jobs.models.page import LIVE
from jobs.monitoring.inspection import Fault
from jobs.pipelines.bound import current
from jobs.pipelines.presets import presets
from jobs.pipelines.schema import RECHECK
from jobs.planning.plan import Plan
from jobs.sdk import Problem, StepError


def unquieted(page: Page, faults: Sequence[Fault]) -> list[Fault]:
    dismissed = dict(page.findings.values_list("code", "dismissed"))
    return [fault for fault in faults if fault.subject not in dismissed.get(fault.code, [])]


def on_waiting_jobs() -> QuerySet[Finding]:
    """Return the findings that the repair queue lacks, because their job is open but elsewhere.

    A parked edit, a review or a schedule keeps its place, so these are listed beside the queue.
    """
    waiting = Finding.objects.filter(heeded=True, job__closed_at=None, job__stuck_at=None)
    # A job that is under way ends by looking at the page itself.
    under_way = Q(job__state__in=[State.QUEUED, State.RUNNING])
    return waiting.filter(~under_way, page__visibility__in=LIVE).order_by("page", "id")


def error_of(faults: Sequence[Fault], url: str) -> StepError:
    return StepError.of([Problem(f.code, f.message, f.field) for f in faults], endpoint=url)


def report(page: Page, faults: Sequence[Fault]) -> Job | None:
    """Record what a recheck outside any job has found. Return the job if this opened one."""
    job, live = lock_job(page.jobs.newest()), unquieted(page, faults)
    job.page, opening = page, bool(live) and not job.is_open
    if opening:
        job = _open(job, live)
    keep(job, faults)
    if opening:
        _stop(job, live)
    elif not live:
        close_if_settled(job, SYSTEM, "A recheck found nothing wrong.")
    return job if opening else None


def keep(job: Job, faults: Sequence[Fault]) -> None:
    """Bring the findings of the job's page in line with these, and log only what is news."""
    page = job.page
    known = {finding.code: finding for finding in page.findings.all()}
    for code in dict.fromkeys(fault.code for fault in faults):
        finding = known.pop(code, None) or Finding(page=page, code=code, problems=[], job=job)
        told = finding.live_problems if finding.job_id == job.pk else []
        finding.problems = [asdict(fault) for fault in faults if fault.code == code]
        if news := [each["message"] for each in finding.live_problems if each not in told]:
            finding.job = job
            with recorded(job, Action.FOUND, reason=" ".join(news[:10]), detail={"code": code}):
                # A job that is running has planned without the step, and must plan again.
                job.version += not job.rechecks and job.is_moving
                job.rechecks = True
        finding.save()
    for finding in known.values():
        Event.log(Action.FINDING_GONE, SYSTEM, job=job, reason=f"{finding.entry.label}: no longer.")
        finding.delete()
    _note_need_to_send(page)


def dismiss(job: Job, codes: Collection[str] | None, actor: Actor, reason: str) -> int:
    """Dismiss the findings with these codes, or all, and count them.

    Each stays quiet until it has a new subject.
    """
    found = job.page.findings.all()
    chosen = [f for f in found if f.live_problems and (codes is None or f.code in codes)]
    for finding in chosen:
        said = " ".join(each["message"] for each in finding.live_problems[:10])
        finding.dismissed = [each["subject"] for each in finding.problems]
        finding.dismissed_by, finding.dismissed_because = actor.name, reason
        finding.save()
        change = Change(field="dismissed", old=None, new=said)
        Event.log(Action.DISMISSED, actor, job=job, reason=reason, changes=[change])
    if chosen:
        _note_need_to_send(job.page)
    return len(chosen)


def close_if_settled(job: Job, actor: Actor, reason: str) -> None:
    """Close a job that stopped on findings alone, once they are gone and nobody's work would be."""
    failure = job.failure
    if not (job.in_repair and failure and failure.step == RECHECK):
        return
    if (
        job.claimed_by in (None, actor.user)
        and not any(finding.live_problems for finding in job.page.findings.all())
        and not work.pending_in(job)
        and not job.events.filter(action=Action.CONTRACT_CHANGED, at__gte=failure.last_at).exists()
    ):
        with recorded(job, Action.COMPLETED, actor, reason=reason):
            job.version += 1
            job.close_without_fault()


def _open(last: Job, faults: Sequence[Fault]) -> Job:
    """Open a job as the site's task for the first fault. Without one, it is still of that kind."""
    code, job = faults[0].code, new_job(last.page, last.page.pipeline, before=last)
    for task in reversed(tasks_of(last.page.site_id)):
        definition = current(task).definition.task
        if definition and code in definition.findings:
            give_task(job, task)
    if job.task is None:
        ready = presets().values()
        usual = next(each for each in ready if code in each.get("task", {}).get("findings", []))
        job.terms["kind"] = usual["contract"]["kind"]
    job.rechecks = True
    return open_by_itself(job, "A recheck found a fault on the live page.")


def _stop(job: Job, faults: Sequence[Fault]) -> None:
    plan = Plan.load(job)
    step, error = plan.pipeline.step_named(RECHECK), error_of(faults, job.page.url)
    failure = records.record_found(plan, step, error, "monitoring")
    retry.send_to_repair(job, failure, job.open_on_fault)


def _note_need_to_send(page: Page) -> None:
    """Note whether the site shows the page wrongly, so that it must be sent again.

    A site that others edit is asked, in `verify`, and never simply written over.
    """
    not_ours = (not each["ours"] for f in page.findings.all() for each in f.live_problems)
    wrong = current(page.pipeline).site.idempotent and any(not_ours)
    if page.is_live and wrong != page.shown_wrongly:
        page.shown_wrongly = wrong
        page.save(update_fields=["shown_wrongly"])
