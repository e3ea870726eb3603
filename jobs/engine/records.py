"""Writes attempts and failures. Call these with the job locked."""

import reprlib
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from itertools import islice

from django.utils import timezone

from jobs.content.paths import path_key
from jobs.content.reported import with_place
from jobs.engine.calls import Call
from jobs.models import Attempt, Failure, Job, Outcome, WriteIntent, sets
from jobs.models.blob import pack
from jobs.pipelines.bound import BoundStep
from jobs.planning.plan import Inputs, Plan
from jobs.sdk import Problem, SiteConflict, StepError
from jobs.sdk.codes import look_up
from jobs.sdk.secrets import redact, redact_value
from jobs.values import Fields, Unstorable, Value, as_clean_texts, clean_text, storable

MOST_PROBLEMS = 200
MESSAGE_LENGTH = 1000
TRACEBACK_LENGTH = 50_000


def new_call(plan: Plan, step: BoundStep, worker: str, inputs: Inputs | None = None) -> Call:
    inputs = inputs or plan.inputs(step)
    attempt = Attempt(
        job_id=plan.job.pk,
        run=plan.job.run,
        step=step.name,
        pipeline_version_id=plan.pipeline.version_id,
        dependency=step.dependency,
        worker=worker,
        started_at=timezone.now(),
        fingerprint=inputs.fingerprint,
    )
    return Call(step, attempt, inputs.seen)


def open_attempt(call: Call) -> None:
    [call.attempt.input] = pack(call.input)
    sets.add(call.attempt)


def close_attempts(job: Job, calls: Sequence[Call]) -> None:
    """Record finished calls, whether or not they were opened first."""
    unopened = [call for call in calls if call.attempt.pk is None]
    packed = iter(pack(*(call.output for call in calls), *(call.input for call in unopened)))
    for call in calls:
        call.attempt.output = next(packed)
        call.attempt.warnings = [safe(w) for w in call.attempt.warnings[:MOST_PROBLEMS]]
        if call.attempt.pk is not None:
            sets.change(call.attempt, ["outcome", "finished_at", "output", "warnings", "usage"])
    for call in unopened:
        call.attempt.input = next(packed)
    sets.add(*(call.attempt for call in unopened))
    for call in calls:
        for work in call.on_record:
            work(job)


def record_failure(
    attempt: Attempt,
    error: StepError,
    *,
    traceback: str = "",
    spent_retry: bool = True,
    place: str = "",
) -> Failure:
    sets.flush()  # The attempt needs its id.
    problems = [_stored(problem) for problem in error.problems[:MOST_PROBLEMS]]
    first = problems[0]
    entry = look_up(first["code"])
    now = timezone.now()
    failure = Failure(
        attempt=attempt,
        job_id=attempt.job_id,
        run=attempt.run,
        step=attempt.step,
        code=first["code"],
        field=with_place(first["field"], place),
        message=first["message"],
        problems=problems,
        type=entry.type,
        failure_class=entry.failure_class,
        retryable=entry.retryable,
        uncertain=bool(error.uncertain),
        spent_retry=spent_retry,
        last_at=now,
        dependency=attempt.dependency,
        endpoint=safe(error.endpoint),
        reservation_id=error.reservation_id,
        awaited_path=path_key(error.awaited_path) or None,
        attachments=pack(_attachments(error, traceback))[0],
    )
    failure.first_at, failure.attempts = _streak(failure, now)
    failure.save()
    if failure.uncertain:
        WriteIntent.objects.filter(job=attempt.job_id).update(sent_at=now)
    return failure


def record_found(plan: Plan, step: BoundStep, error: StepError, finder: str) -> Failure:
    """Record a failure found outside any run, as an attempt at the step that it concerns."""
    call = new_call(plan, step, finder)
    call.attempt.outcome, call.attempt.finished_at = Outcome.FAILED, timezone.now()
    close_attempts(plan.job, [call])
    return record_failure(call.attempt, error)


def safe(text: object, limit: int = MESSAGE_LENGTH) -> str:
    """Redact, clean and shorten a text.

    A failure must be recordable whatever its step put in it, and must hold no credential.
    """
    return clean_text(redact(str(text)), limit)


def safe_usage(usage: object) -> Fields | None:
    """Return what a step says that it used. What cannot be stored as it is, is stored as text.

    The step may have had its effect, so a faulty figure must not cost it its result.
    """

    def kept(value: Value) -> Value:
        try:
            return storable([value])[0]
        except Unstorable:
            return safe(reprlib.repr(value))

    table = usage if isinstance(usage, dict) else {"usage": usage}
    named = islice(table.items(), MOST_PROBLEMS)
    return redact_value({safe(name): kept(value) for name, value in named}) if usage else None


def _attachments(error: StepError, traceback: str) -> Fields:
    attached: dict[str, Value] = (
        {"traceback": safe(traceback, TRACEBACK_LENGTH)} if traceback else {}
    )
    if isinstance(error, SiteConflict):
        post = as_clean_texts(asdict(error.post))
        attached |= {"post": post, "own": error.own}
    return attached


def _stored(problem: Problem) -> Fields:
    return {
        "code": safe(problem.code, 60),
        "message": safe(problem.message),
        "field": safe(problem.field, 100),
        "line": problem.line if isinstance(problem.line, int) else None,
        "page": problem.page if isinstance(problem.page, int) else None,
    }


def _streak(failure: Failure, now: datetime) -> tuple[datetime, int]:
    last = Failure.objects.filter(job=failure.job_id).order_by("id").last()
    if last and last.cause == failure.cause:
        return last.first_at, last.attempts + 1
    return now, 1
