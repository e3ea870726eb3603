"""Takes one leased job as far as it will go.

Steps run outside transactions. Between them the runner asks its group for a commit, which checks
the lease, records the attempts that have finished, and looks whether a person has changed the job.
Quick steps wait for the next commit; any other step has one before it and one after.
"""

import logging
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Protocol

from django.utils import timezone

from jobs.engine import expiry, holds, leases, limits, records, retry
from jobs.engine.calls import Call, Interrupted
from jobs.engine.heartbeat import NO_PROGRESS, Heartbeat
from jobs.engine.preview import failing_ahead
from jobs.engine.time_limit import watchdog
from jobs.engine.transitions import recorded, store
from jobs.models import Action, Attempt, Failure, Job, Lease, Outcome, Page, State, sets
from jobs.pipelines.bound import BoundStep, step_label
from jobs.planning.plan import Inputs, Plan
from jobs.policy.reviewers import note_authors
from jobs.sdk import StepContext, StepError
from jobs.sdk.context import Wish

logger = logging.getLogger(__name__)

NEVER_RAN = ("pipeline_removed", "step_missing", "action_not_allowed")


class Worker(Protocol):
    name: str
    heartbeat: Heartbeat

    def will_run(self, step: BoundStep) -> bool: ...


@dataclass
class Commit:
    at: str
    """The step that the job then stands at."""
    then: Callable[[Job], None] | None = None
    """What to do with the job, if its plan still holds."""


class Runner:
    """Runs the steps of one leased job, and is the `Host` of the step that it is running."""

    dry_run = False

    def __init__(self, plan: Plan, worker: Worker, begin_by: float) -> None:
        self.plan, self.job, self.lease, self.worker = plan, plan.job, plan.job.lease, worker
        self.planned, self.plan_holds = self._stamp(plan.job), True
        self.presumes = self.lease.is_shared
        self.finished: list[Call] = []
        self.call: Call | None = None
        self.admission: holds.Admission | None = None
        self.commits, self.commit = self._run(begin_by), Commit(plan.job.step)

    # What its group calls.

    def advance(self) -> None:
        """Run steps until a commit is needed."""
        self.commit = next(self.commits)

    def adopt(self, job: Job) -> None:
        """Take the job as it has just been locked."""
        job.page.known_revisions = self.page.known_revisions
        self.job = job
        self.plan_holds = job.state == State.RUNNING and self._stamp(job) == self.planned

    def take_back(self, call: Call) -> None:
        """Forget a call and those after it, none of which has had an effect, and plan again."""
        if call not in self.finished:
            return
        del self.finished[self.finished.index(call) :]
        if call.attempt.pk or not self.plan_holds:  # Merely losing a race is on no record.
            call.attempt.outcome = Outcome.INTERRUPTED
            self.finished.append(Call(call.step, call.attempt, call.input))
        self.commit, self.plan_holds, self.presumes = Commit(call.step.name), False, False

    def record(self) -> None:
        """Record the attempts that have finished."""
        if self.plan_holds:
            self._retitle(self.page)
        calls, self.finished = self.finished, []
        if not calls:
            return
        records.close_attempts(self.job, calls)
        call, error, held = calls[-1], calls[-1].error, False  # Only the last can have failed.
        if self.admission:
            retry_after = retry.clamped(error and error.retry_after)
            held = bool(holds.report(self.admission, self.lease, error, retry_after).held_at)
            self.admission = None
        if error:
            sat_out = held and holds.is_outage(error) and not error.service_answered
            call.failure = records.record_failure(
                call.attempt,
                error,
                traceback=call.traceback,
                spent_retry=not (error.postponed or sat_out),
            )
            extra = {"code": error.code, "step": call.step.name}
            logger.info("%s: %s", self.job, call.failure, extra=extra)

    def move_on(self) -> None:
        """Do what the commit was asked for, and end the lease if the job has stopped."""
        job, then = self.job, self.commit.then
        moved, job.step = job.step != self.commit.at, self.commit.at
        if self.plan_holds:
            self.plan.job = job
        if job.state == State.RUNNING and job.pipeline.held_at and then != self._complete:
            self._hand_back(job)
        elif self.plan_holds and then:
            then(job)
        elif moved and job.state not in (State.RUNNING, State.COMPLETED) and not job.in_repair:
            store(job)
        if not self.leased:
            sets.remove(Lease, self.lease.token, job.page_id)

    @property
    def leased(self) -> bool:
        return bool(self.job.state == State.RUNNING)

    def lose(self) -> None:
        watchdog.stand_down()
        logger.warning("%s was taken from this worker.", self.job)
        if self.call and self.call.step.name == "publish":
            # Our write may have landed after that of the worker who took over.
            Page.objects.filter(pk=self.job.page_id).update(needs_recheck=True)

    # The run. It goes on from a `yield` once that commit is made, if the job is still leased.

    def _run(self, begin_by: float) -> Iterator[Commit]:
        if self.lease.is_shared and time.monotonic() > begin_by:
            yield Commit(self.job.step, self._hand_back)
        while True:
            yield from self._follow_plan()
            self.plan, self.planned = Plan.load(self.job), self._stamp(self.job)

    def _follow_plan(self) -> Iterator[Commit]:
        """Run the stale steps until the job must be planned again."""
        job, names = self.plan.job, self.plan.pipeline.step_names
        if job.stop_after and job.stop_after not in names:
            yield Commit(names[0], self._pause)
            return
        for step, following in zip(self.plan.pipeline.steps, [*names[1:], ""], strict=True):
            fresh = self.plan.is_fresh(step, run=job.run, scope=job.scope)
            failing = failing_ahead(self.plan) if step.gate and not fresh else None
            if failing and not (yield from self._attempt(failing.step, step.name)):
                return  # It has stopped on that check before anyone was asked to read it.
            if not fresh and not (yield from self._attempt(step, following)):
                return
            if step.name == job.stop_after and following:
                yield Commit(following, self._pause)
                return
        yield Commit(names[-1], self._complete)

    def _attempt(self, step: BoundStep, following: str) -> Generator[Commit, None, bool]:
        """Run one step, and say whether to go on to the next."""
        if leave := self._reason_to_leave(step):
            yield Commit(step.name, leave)
            return False
        inputs, last = self.plan.inputs(step), self._last_ended(step)
        call = self.call = records.new_call(self.plan, step, self.worker.name, inputs)
        context = self._context(call, inputs, _failure_of(last))
        on_record_first = self.job.careful or not step.quick or limits.objection(self.plan, step)
        if on_record_first:
            yield Commit(step.name, partial(self._open, call, context))
            if not self.plan_holds:
                return False

        if self.admission and self.admission.pause:
            time.sleep(self.admission.pause)
        if call.error is None:
            call.execute(context, unsettled=self._is_unsettled(step, last))
        self.worker.heartbeat.progress = NO_PROGRESS
        call.attempt.finished_at, call.attempt.warnings = timezone.now(), context.warnings
        call.attempt.usage = records.safe_usage(context.usage)
        self.finished.append(call)
        self.plan.note(call.attempt, call.output)

        if not call.succeeded:
            yield Commit(step.name, partial(self._after_failure, call) if call.error else None)
            return False
        if on_record_first:
            yield Commit(following or step.name)
        return not on_record_first or self.plan_holds

    def _reason_to_leave(self, step: BoundStep) -> Callable[[Job], None] | None:
        """Return what becomes of the job if this is not the time, or the worker, for the step."""
        if step.gate:
            return self._await_review
        earliest = self.plan.publish_at() if step.publishes else None
        if earliest and earliest > timezone.now():
            return partial(self._schedule, earliest)
        if (
            step.declared.not_before
            and (due := step.declared.not_before(self.plan)) > timezone.now()
        ):
            return partial(self._wait_for, self.plan.pipeline.site.name, due)
        fits = self.plan.pipeline.runs_in_groups or not self.lease.is_shared
        return None if fits and self.worker.will_run(step) else self._hand_back

    @staticmethod
    def _stamp(job: Job) -> tuple[int, int | None]:
        return job.version, job.pipeline.current_id

    def _retitle(self, page: Page) -> None:
        if (title := page.title_from(self.plan.fields())) != page.title:
            page.title = title
            sets.change(page, ["title"])

    # What a commit can go on to do.

    def _open(self, call: Call, context: StepContext, job: Job) -> None:
        step, objection = call.step, limits.objection(self.plan, call.step)
        if step.dependency and not objection:
            self.admission = holds.admit(step.dependency, self.lease)
            if self.admission is None:
                self._wait_for(step.dependency, timezone.now(), job)
                return
        records.open_attempt(call)
        store(job)
        try:
            if objection:
                raise objection
            if step.declared.prepare:
                context.prepared = step.declared.prepare(context, job)
        except StepError as error:
            sets.flush()  # The attempt goes on record as open, like any other.
            call.fail(error)

    def _after_failure(self, call: Call, job: Job) -> None:
        failure, error = call.failure, call.error
        assert failure
        assert error
        if error.postponed:
            retry.route(job, failure, retry.clamped(error.retry_after))
        elif not failure.spent_retry:
            seconds = holds.seconds_to_sit_out(holds.lock(failure.dependency))
            seconds = max(seconds, retry.clamped(error.retry_after))
            retry.route(job, failure, seconds, waiting_on=failure.dependency)
        elif (wait := retry.seconds_until_retry(job, failure, error.retry_after)) != 0:
            retry.route(job, failure, wait)
        else:
            job.retries += 1
            store(job)

    def _wait_for(self, dependency: str, until: datetime, job: Job) -> None:
        with recorded(job, Action.WAITING, detail={"dependency": dependency}):
            job.wait(until, dependency)

    def _hand_back(self, job: Job) -> None:
        with recorded(job, Action.HANDED_BACK):
            job.hand_back()

    def _await_review(self, job: Job) -> None:
        with recorded(job, Action.REVIEW_REQUESTED, detail={"gate": step_label(job.step)}):
            job.await_review()
            note_authors(self.plan)

    def _schedule(self, moment: datetime, job: Job) -> None:
        with recorded(job, Action.SCHEDULED, reason=f"Not before {moment:%Y-%m-%d %H:%M} UTC."):
            job.wait(moment)

    def _pause(self, job: Job) -> None:
        with recorded(job, Action.PAUSED, reason="Only one step was asked for."):
            job.pause()

    def _complete(self, job: Job) -> None:
        expiry.note(job.page, self.plan.publicity().ends)
        with recorded(job, Action.COMPLETED):
            job.complete(self.plan.contract.monitor_days if job.page.is_live else 0)

    # The step's view.

    def _context(self, call: Call, inputs: Inputs, last: Failure | None) -> StepContext:
        asked = last and last.code == "outcome_unknown" and last.job_id == self.job.pk
        told_to_repeat = bool(last and asked and last.run < self.job.run)
        return self.plan.context_for(call.step, self, inputs, repeat_allowed=told_to_repeat)

    def _is_unsettled(self, step: BoundStep, last: Attempt | None) -> bool:
        """Say whether the step is unsafe to repeat and may have done its work.

        That is so when it was cut off, or lost in a restore.
        """
        if step.declared.safe_to_repeat:
            return False
        failure, restored_at = _failure_of(last), self.page.restored_at
        known_until = max(self.job.created_at, last.started_at if last else self.job.created_at)
        return bool((failure and failure.uncertain) or (restored_at and known_until < restored_at))

    def _last_ended(self, step: BoundStep) -> Attempt | None:
        """Return the step's last attempt, unless it is quick and so can have left nothing behind.

        For a step that is unsafe to repeat, abandoned jobs count too, and attempts in which it
        never ran do not.
        """
        if step.declared.safe_to_repeat:
            return None if step.quick else self.plan.latest.get(step.name)
        ended = (Outcome.SUCCEEDED, Outcome.FAILED)
        ran = Attempt.objects.filter(job__page=self.page, step=step.name, outcome__in=ended)
        return ran.exclude(failure__code__in=NEVER_RAN).order_by("id").last()

    @property
    def page(self) -> Page:
        return self.job.page

    @contextmanager
    def transaction(self) -> Iterator[Job]:
        with leases.fenced(self.lease) as job:
            self.adopt(job)
            if not self.plan_holds:
                raise Interrupted
            yield job

    def on_record(self, work: Callable[[Job], None]) -> None:
        assert self.call
        self.call.on_record.append(work)

    def wish(self, wish: Wish) -> None:
        assert self.call
        self.call.wish = wish

    def check_lease(self) -> None:
        leases.check(self.lease)

    def report(self, fraction: float | None, note: str) -> None:
        known = fraction is not None and 0 <= fraction <= 1
        self.worker.heartbeat.progress = (fraction if known else None, records.safe(note, 200))


def _failure_of(attempt: Attempt | None) -> Failure | None:
    return attempt.failure if attempt and attempt.outcome == Outcome.FAILED else None
