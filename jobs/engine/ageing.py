"""The passes for what changes with time alone: priorities, and the watch on a new page."""

from django.db import transaction
from django.utils import timezone

from jobs.engine.locks import lock_job
from jobs.engine.periodic import ROWS_PER_PASS, for_each
from jobs.engine.transitions import store
from jobs.models import Job
from jobs.policy.owners import adopt_terms, route
from jobs.policy.priority import prioritise


def reprioritise() -> int:
    due = Job.objects.filter(priority_at__lte=timezone.now()).order_by("priority_at")
    return for_each(list(due[:ROWS_PER_PASS]), _reprioritise)


def end_watches() -> int:
    over = Job.objects.filter(watched_until__lte=timezone.now())
    return for_each(list(over[:ROWS_PER_PASS]), _end_watch)


@transaction.atomic
def _reprioritise(seen: Job) -> bool:
    job = lock_job(seen)
    if not job.is_open:
        return False
    # The pipeline's defaults, or the rules, may have changed.
    (route if job.in_repair else adopt_terms)(job)
    prioritise(job)
    store(job)
    return True


@transaction.atomic
def _end_watch(seen: Job) -> bool:
    job = lock_job(seen)
    job.watched_until = None
    store(job)
    return True
