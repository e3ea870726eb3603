"""Takes jobs, and proves at each write that they are still ours."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from itertools import takewhile

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, Expression, OuterRef, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from jobs.content.fields import FILE_LINKS
from jobs.engine import holds
from jobs.engine.locks import lock_jobs
from jobs.engine.transitions import recorded
from jobs.models import Action, Job, Lease, Pipeline, sets
from jobs.pipelines.bound import current
from jobs.planning.contract import contract_of


class LeaseLost(BaseException):
    """The job was rescued from this worker. Not an `Exception`, so that no step swallows it."""


def expiry() -> Expression:
    return Now() + _term()


def _term() -> timedelta:
    return timedelta(seconds=settings.MENDERY_LEASE_SECONDS)


def takeable(limited: Mapping[str, bool] | None = None) -> QuerySet[Job]:
    """Return the jobs that a worker could start now, in the order in which it would."""
    limited = holds.limited() if limited is None else limited
    return (
        Job.objects.filter(due_at__lte=timezone.now())
        .exclude(waiting_on__in=[name for name, has_room in limited.items() if not has_room])
        .exclude(pipeline__in=Pipeline.objects.exclude(held_at=None))
        .exclude(Exists(Lease.objects.filter(page=OuterRef("page"))))
        .order_by("-expedited", "-priority", "due_at", "id")
    )


def take(worker: str, job_id: int | None = None) -> Job | None:
    """Lease the next job, or the one named."""
    return next(iter(take_group(worker, 1, job_id)), None)


def take_group(worker: str, most: int, job_id: int | None = None) -> list[Job]:
    """Lease the next job, and those after it for as long as they can go together.

    A locked row is skipped, so the locks need no order.
    """
    if job_id is None and not Job.objects.filter(due_at__lte=timezone.now()).exists():
        return []  # An idle worker takes no lock.
    due = takeable(limited := holds.limited())
    due = (
        (due if job_id is None else due.filter(pk=job_id))
        .select_related("page", "pipeline")
        .defer("pipeline__definition")
        .annotate(database_time=Now())
        .select_for_update(skip_locked=True, no_key=True, of=("self", "page"))
    )
    with transaction.atomic():
        found = list[Job](due[:most])
        jobs = list(takewhile(lambda job: _goes_with_others(job, limited), found)) or found[:1]
        with sets.together():
            for job in jobs:
                _start(job, worker, is_shared=len(jobs) > 1)
    return jobs


def _goes_with_others(job: Job, limited: Mapping[str, bool]) -> bool:
    """Say whether a job can neither hold up its neighbours, nor be in more of a hurry than they."""
    if job.expedited or job.careful or job.rechecks:
        return False
    pipeline, contract = current(job.pipeline), contract_of(job)
    links = pipeline.definition.links
    has_related = links.related and (links.by or contract.cluster)
    if has_related or contract.link_targets or job.page.source.get(FILE_LINKS):
        return False  # Its links depend on what has become of the pages before it.
    return pipeline.runs_in_groups and pipeline.site.name not in limited


def _start(job: Job, worker: str, *, is_shared: bool) -> None:
    job.page.pipeline = job.pipeline
    job.remember()
    with recorded(job, Action.STARTED, detail={"worker": worker, "run": job.run}):
        job.start()
    until = vars(job)["database_time"] + _term()
    job.lease = Lease(page=job.page, job=job, worker=worker, expires_at=until, is_shared=is_shared)
    sets.add(job.lease)


def is_ours(locked: Job, lease: Lease) -> bool:
    """Say whether a job is still under this lease. A rescue needs its lock, so it cannot cut in."""
    return hasattr(locked, "lease") and locked.lease.token == lease.token


@contextmanager
def fenced(lease: Lease) -> Iterator[Job]:
    """Open a transaction on the locked job, or raise `LeaseLost` if it is no longer ours."""
    with transaction.atomic():
        [job] = lock_jobs({lease.job_id: lease.page_id}, "lease")
        if not is_ours(job, lease):
            raise LeaseLost
        yield job


def check(lease: Lease) -> None:
    if not Lease.objects.filter(token=lease.token).exists():
        raise LeaseLost
