"""The failure table: try again now, try again later, or go to the repair queue."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import count, takewhile

from django.utils import timezone

from jobs.engine.transitions import recorded
from jobs.models import Action, Failure, Job, State
from jobs.pipelines.bound import current
from jobs.pipelines.schema import PipelineDefinition
from jobs.planning.contract import contract_of
from jobs.policy import owners
from jobs.policy.priority import prioritise
from jobs.sdk import Handling

LONGEST_RETRY_AFTER = 6 * 3600
RUNS_BEFORE_ESCALATION = 3

# For each handling: how many retries a run gets by default, and where the job goes after them.
TABLE = {
    Handling.BRIEF: (5, State.FAILED_TRANSIENT),
    Handling.BACKOFF: (5, State.FAILED_TRANSIENT),
    Handling.GUARDED: (2, State.NEEDS_MANUAL_REPAIR),
    Handling.REPAIR: (0, State.NEEDS_MANUAL_REPAIR),
    Handling.PERMANENT: (0, State.FAILED_PERMANENT),
}


@dataclass(frozen=True)
class Policy:
    retries: int
    base_seconds: float = 5
    cap_seconds: float = 600

    def delay(self, retry: int) -> float:
        """Doubles up to the cap. Jitter takes off up to half, to spread the jobs out."""
        longest = min(self.base_seconds * 2.0 ** (retry - 1), self.cap_seconds)
        return longest * random.uniform(0.5, 1)


def policy_for(definition: PipelineDefinition, failure: Failure) -> Policy:
    """A step's rule beats the pipeline's, and a rule for the code beats both.

    A general `retries` counts transient failures only: it takes a rule that names the code to
    retry a validation failure, or a crash more than twice.
    """
    policy = Policy(retries=TABLE[failure.entry.handling][0])
    general = [definition.retry, definition.of_step(failure.step).retry]
    for rule in general:
        skipped = {"codes"} if failure.failure_class == "transient" else {"codes", "retries"}
        policy = replace(policy, **rule.model_dump(exclude=skipped, exclude_none=True))
    for for_code in filter(None, (rule.codes.get(failure.code) for rule in general)):
        policy = replace(policy, **for_code.model_dump(exclude_none=True))
    return policy


def clamped(retry_after: object) -> float:
    if not isinstance(retry_after, int | float) or not retry_after > 0:
        return 0
    return min(retry_after, LONGEST_RETRY_AFTER)


def seconds_until_retry(job: Job, failure: Failure, retry_after: float | None) -> float | None:
    """None when the run has no retry left for this step and this class of failure."""
    policy = policy_for(current(job.pipeline).definition, failure)
    limit = contract_of(job).retry_limit
    retries = policy.retries if limit is None else min(policy.retries, limit)
    if not retries:
        return None
    spent = job.failures.filter(
        run=failure.run, step=failure.step, failure_class=failure.failure_class, spent_retry=True
    ).count()
    if spent > retries:
        return None
    at_once = failure.entry.handling is Handling.BRIEF and spent == 1
    return max(0 if at_once else policy.delay(spent), clamped(retry_after))


def route(job: Job, failure: Failure, seconds: float | None, waiting_on: str = "") -> None:
    """Move a running job on after a failure: to wait, or with None to the repair queue."""
    if seconds is None:
        send_to_repair(job, failure, lambda: job.fail(TABLE[failure.entry.handling][1]))
        escalate_if_repeated(job)
        return
    _schedule(job, failure, seconds, lambda until: job.wait(until, waiting_on))


def route_reported(job: Job, failure: Failure, seconds: float | None) -> None:
    """Do as `route` does, for a failure that another system reports whatever the job's state."""
    if seconds is None:
        send_to_repair(job, failure, lambda: job.fail_elsewhere(TABLE[failure.entry.handling][1]))
        escalate_if_repeated(job)
        return
    _schedule(job, failure, seconds, job.retry_elsewhere)


def _schedule(
    job: Job, failure: Failure, seconds: float, transition: Callable[[datetime], object]
) -> None:
    detail = {"failure": failure.pk, "seconds": round(seconds, 1)}
    with recorded(job, Action.RETRY_SCHEDULED, detail=detail):
        job.failure, job.step = failure, failure.step
        job.retries += failure.spent_retry
        transition(timezone.now() + timedelta(seconds=seconds))


def send_to_repair(job: Job, failure: Failure, transition: Callable[[], object]) -> None:
    """Stop a locked job on a failure, and give it to the people whom its rule names."""
    with recorded(job, Action.FAILED, detail={"failure": failure.pk}):
        job.failure, job.step = failure, failure.step
        transition()
        owners.route(job)
        prioritise(job)


def escalate_if_repeated(job: Job) -> None:
    """Escalate a job that one cause keeps stopping. Call it when a run has ended in repair."""
    if job.failure is None or job.run < RUNS_BEFORE_ESCALATION:
        return
    cause, ended_by = job.failure.cause, {f.run: f.cause for f in job.failures.order_by("id")}
    runs = len(list(takewhile(lambda run: ended_by.get(run) == cause, count(job.run, -1))))
    if runs % RUNS_BEFORE_ESCALATION:
        return
    reason = f"The same problem ended {runs} runs in a row."
    with recorded(job, Action.ESCALATED, reason=reason, automatic=False):
        job.escalations += 1
        prioritise(job)
