"""The checks that actions share."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.engine import dispatch
from jobs.engine.holders import renew
from jobs.engine.locks import lock_job
from jobs.errors import Conflict, Refusal
from jobs.models import Action, Event, Job, Scope
from jobs.pipelines.bound import current
from jobs.planning.plan import Plan
from jobs.policy.routing import check_may_repair
from jobs.values import clean_text
from repair.actions.declaration import job_actions

REASON_LENGTH = 2000
# These raise a job's version too, but are no declared action's own event.
ALSO_RAISE_THE_VERSION = (
    *(Action.APPROVED, Action.APPROVED_IN_PART, Action.CHANGES_REQUESTED, Action.REJECTED),
    *(Action.SOURCE_CHANGED, Action.REPORTED, Action.ADOPTED),
)


class Stale(Conflict):
    """Someone changed the job after the actor loaded it."""

    def __init__(self, job: Job) -> None:
        declared = (each.event for each in job_actions().values() if each.raises_version)
        edits = job.events.filter(action__in=[*declared, *ALSO_RAISE_THE_VERSION], automatic=False)
        self.event: Event | None = edits.order_by("id").last()
        what = self.event or "Someone changed the job"
        if current(job.pipeline).site.runs_elsewhere:
            what = str(what).replace(" the page", " the job")
        super().__init__(f"{what} while you had it open, so nothing of yours was saved.")


def checked_reason(reason: str, what: str = "reason") -> str:
    reason = clean_text(reason).strip()
    if not reason:
        raise Refusal(f"Give a {what}. It goes on the record with your name.", field=what)
    if len(reason) > REASON_LENGTH:
        raise Refusal(f"Keep the {what} under {REASON_LENGTH:,} characters.", field=what)
    return reason


def check_open(job: Job) -> None:
    if not job.is_open:
        raise Refusal(f"This job is {job.state}, and a closed job cannot be changed.")


def check_not_held_up(job: Job) -> None:
    if not job.may_run():
        why = "blocked. Unblock it" if job.blocked else "only proposed. A lead must accept it"
        raise Refusal(f"This job is {why} first.")


def check_may_run(job: Job, scope: Scope = Scope.ONWARD) -> None:
    check_not_held_up(job)
    if not current(job.pipeline).site.runs_elsewhere:
        return
    if is_running_elsewhere(job):
        raise Refusal(
            f"Its tasks are running in {job.page.site}, and would run twice. Wait for the result, "
            "or choose “Stop waiting” if you know that they were lost."
        )
    chain = Plan.load(job).chain
    if chain and (why := chain.cannot_rerun or (scope == Scope.JOB and chain.cannot_restart)):
        raise Refusal(why)


def is_running_elsewhere(job: Job) -> bool:
    """Say whether another system has started this run, and has yet to say how it ended."""
    awaited = current(job.pipeline).site.runs_elsewhere and job.is_open and not job.failure_id
    return awaited and job.reruns.filter(run=job.run, ended=False).exclude(started_by="").exists()


def leave_pause(job: Job, actor: Actor) -> None:
    """Queue a paused job. A pause stops no other system's tasks, so those are not sent again."""
    if is_running_elsewhere(job):
        job.go_on(expedited=actor.is_waiting)
    else:
        check_may_run(job)
        job.rerun(expedited=actor.is_waiting)
    dispatch.run_job_soon(job)


def check_claim(job: Job, actor: Actor) -> None:
    if job.claimed_by not in (None, actor.user):
        raise Refusal(f"{job.claimed_by} has claimed this job. Ask them, or a lead, to release it.")


@contextmanager
def changing(job: Job, actor: Actor, version: int | None) -> Iterator[Job]:
    """Lock an open job that the actor may change, as they last saw it, and raise its version."""
    with transaction.atomic():
        begin_change(job := lock_job(job), actor, version)
        yield job


def begin_change(job: Job, actor: Actor, version: int | None = None) -> None:
    """Do the same for a job that is locked already."""
    check_may_repair(actor, job)
    if version is not None and version != job.version:
        raise Stale(job)
    check_open(job)
    check_claim(job, actor)
    job.version += 1
    renew(job)
