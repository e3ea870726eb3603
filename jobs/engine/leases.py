"""Takes a job, and proves at each write that it is still ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, Expression, OuterRef, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from jobs.engine import holds
from jobs.engine.locks import lock_job
from jobs.engine.transitions import recorded
from jobs.models import Action, Job, Lease, Pipeline, statements
from jobs.models.statements import compiled_once


class LeaseLost(BaseException):
    """The job was rescued from this worker. Not an `Exception`, so that no step swallows it."""


def expiry() -> Expression:
    return Now() + _term()


def _term() -> timedelta:
    return timedelta(seconds=settings.MENDERY_LEASE_SECONDS)


def takeable() -> QuerySet[Job]:
    """Return the jobs that a worker could start now, in the order in which it would."""
    return _takeable(timezone.now(), holds.closed())


@transaction.atomic
def take(worker: str, job_id: int | None = None) -> Job | None:
    """Lease the next job, or the one named. A locked row is skipped, so no order is needed."""
    job = next(iter(_next_job(timezone.now(), holds.closed(), job_id)), None)
    if job is None:
        return None
    job.page.pipeline = job.pipeline
    with recorded(job, Action.STARTED, detail={"worker": worker, "run": job.run}):
        job.start()
    job.lease = Lease(
        page=job.page, job=job, worker=worker, expires_at=vars(job)["database_time"] + _term()
    )
    statements.insert(job.lease)
    return job


def _takeable(now: datetime, closed: list[str]) -> QuerySet[Job]:
    return (
        Job.objects.filter(due_at__lte=now)
        .exclude(waiting_on__in=closed)
        .exclude(pipeline__in=Pipeline.objects.exclude(held_at=None))
        .exclude(Exists(Lease.objects.filter(page=OuterRef("page"))))
        .order_by("-expedited", "-priority", "due_at", "id")
    )


@compiled_once
def _next_job(now: datetime, closed: list[str], job_id: int | None) -> QuerySet[Job]:
    jobs = _takeable(now, closed) if job_id is None else _takeable(now, closed).filter(pk=job_id)
    return (
        jobs.select_related("page", "pipeline")
        .defer("pipeline__definition")
        .annotate(database_time=Now())
        .select_for_update(skip_locked=True, no_key=True, of=("self", "page"))[:1]
    )


@contextmanager
def fenced(lease: Lease) -> Iterator[Job]:
    """Open a transaction on the locked job, or raise `LeaseLost` if it is no longer ours.

    A rescue needs the same lock, so it cannot cut in.
    """
    with transaction.atomic():
        job = lock_job(lease.job)
        if not hasattr(job, "lease") or job.lease.token != lease.token:
            raise LeaseLost
        yield job


def check(lease: Lease) -> None:
    if not _with_token(lease.token):
        raise LeaseLost


@compiled_once
def _with_token(token: UUID) -> QuerySet[Lease]:
    return Lease.objects.filter(token=token)
