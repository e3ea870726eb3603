"""Does the work of a worker and a scheduler in this process, until there is none left."""

import math
import time
from collections.abc import Callable, Sequence
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from config.passes import UPKEEP, Pass
from jobs.engine import holds
from jobs.engine.worker_loop import WorkerLoop
from jobs.errors import Refusal
from jobs.models import Dependency, Job, Lease, SitemapChange, SiteStatus
from jobs.publishing import deploys, hiding

SLICE_SECONDS = 4
IDLE_SECONDS = 0.1
SITEMAP_PATIENCE_SECONDS = 10
LONGEST_TURN = timedelta(minutes=1) + holds.LONGEST_PAUSE  # Under the strictest rate limit.


def drain(
    timeout: float = math.inf,
    on_progress: Callable[[int], None] | None = None,
    passes: Sequence[Pass] = UPKEEP,
) -> None:
    """Jobs that are on hold, or whose retry is not due yet, are left for later."""
    deadline = time.monotonic() + timeout
    busy_at = time.monotonic()
    deploys.try_failed_at_once()
    hiding.try_cut_off_at_once()
    with WorkerLoop(stopping=lambda: time.monotonic() > deadline) as loop:
        while True:
            if on_progress:
                on_progress(outstanding())
            more = loop.run_due(SLICE_SECONDS)
            did = sum(each.run() for each in passes if each.awaited)
            left = more or outstanding() or _deploys_under_way()
            if not (did or left or SitemapChange.objects.exists()):
                break
            if time.monotonic() > deadline:
                raise Refusal(f"Time ran out with {outstanding():,} jobs still queued or running.")
            if did or left:
                busy_at = time.monotonic()
            elif time.monotonic() - busy_at > SITEMAP_PATIENCE_SECONDS:
                errors = SiteStatus.objects.values_list("sitemap_error", flat=True)
                why = " ".join(filter(None, errors))
                raise Refusal(f"Every job has run, but a sitemap cannot be written. {why}".strip())
            if not (more or did):
                time.sleep(IDLE_SECONDS)
    for each in passes:
        if not each.awaited:
            each.run()
    _check_deployed()


def _check_deployed() -> None:
    if failed := deploys.undeployed().exclude(deploy_error="").first():
        raise Refusal(
            f"Every job has run, but {failed.site} is not deployed. {failed.deploy_error}"
        )


def _deploys_under_way() -> bool:
    """Say whether a deploy that nothing holds is still to come, from this process or another."""
    names = [status.site.name for status in deploys.undeployed()]
    held = set(holds.held() if names else ())
    return any(held.isdisjoint([name, deploys.dependency_of(name)]) for name in names)


def outstanding() -> int:
    now = timezone.now()
    for_long = Q(held_at__isnull=False) | Q(next_call_at__gt=now + LONGEST_TURN)
    held = Dependency.objects.filter(for_long, name__in=holds.closed())
    due = Job.objects.filter(due_at__lte=now, pipeline__held_at=None)
    return due.exclude(waiting_on__in=held.values("name")).count() + Lease.objects.count()
