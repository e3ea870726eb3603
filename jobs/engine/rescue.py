"""Takes jobs from workers that have stopped renewing their leases."""

import logging

from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from jobs import logs
from jobs.accounts.actors import SYSTEM
from jobs.engine import records, retry
from jobs.engine.locks import lock_job
from jobs.engine.periodic import ROWS_PER_PASS, for_each
from jobs.engine.transitions import recorded, store
from jobs.models import Action, Attempt, Event, Job, Lease, Outcome, State
from jobs.pipelines.bound import step_label
from jobs.planning.plan import Plan
from jobs.sdk import StepError

logger = logging.getLogger(__name__)


def rescue_lost_jobs() -> int:
    expired = Lease.objects.filter(expires_at__lt=Now()).select_related("job")
    return for_each(list(expired[:ROWS_PER_PASS]), rescue)


@transaction.atomic
def rescue(lease: Lease) -> bool:
    job = lock_job(lease.job)
    # The worker may have finished, or its heartbeat come through, since the lease was read.
    if not Lease.objects.filter(token=lease.token, expires_at__lt=Now()).delete()[0]:
        return False
    Event.log(Action.RESCUED, SYSTEM, job=job, detail={"worker": lease.worker})

    attempt = job.attempts.filter(finished_at=None).first()
    had_started = attempt is not None
    if attempt is None and job.state != State.RUNNING:
        return True
    job.careful = True
    if attempt is None and lease.is_shared:
        with recorded(job, Action.REQUEUED, reason="Its worker stopped, or was held up."):
            job.hand_back()
        return True
    attempt = attempt or _unrecorded_attempt(job, lease)
    attempt.outcome, attempt.finished_at = Outcome.FAILED, timezone.now()
    attempt.save()
    message = f"The worker stopped during “{step_label(attempt.step)}”."
    error = StepError("worker_lost", message, uncertain=had_started)
    # Any of a group may have been the cause. It will show, as each runs alone from now on.
    failure = records.record_failure(attempt, error, spent_retry=not lease.is_shared)
    if job.state == State.RUNNING:
        wait = 0 if lease.is_shared else retry.seconds_until_retry(job, failure, None)
        retry.route(job, failure, wait)
    else:
        store(job)
    return True


def _unrecorded_attempt(job: Job, lease: Lease) -> Attempt:
    """Return an attempt that blames the first step that is not on record.

    If a later quick one was at fault, the retry will show it, because the job is now `careful`.
    """
    try:
        with transaction.atomic():
            plan = Plan.load(job)
            step = next(iter(plan.remaining()), plan.pipeline.steps[-1])
            call = records.new_call(plan, step, lease.worker)
            records.open_attempt(call)
            return call.attempt
    except Exception:
        # Planning may be the very thing that the worker died of.
        with logs.about(job.pk, job.correlation_id):
            logger.exception("%s could not be planned.", job)
    assert job.pipeline.current_id
    return Attempt(
        job=job,
        run=job.run,
        step=job.step,
        pipeline_version_id=job.pipeline.current_id,
        worker=lease.worker,
        started_at=timezone.now(),
    )
