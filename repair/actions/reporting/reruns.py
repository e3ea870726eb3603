"""Hands out the re-runs that people have asked for, and lets each start once."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.engine import holds, work
from jobs.engine.locks import lock_job
from jobs.errors import Conflict, NotFound
from jobs.models import Pipeline, Rerun
from jobs.values import Fields, clean_text
from repair.actions.reporting.access import check_may_report

FIRST_LEASE = timedelta(seconds=30)
LONGEST_LEASE = timedelta(minutes=15)


def collect(actor: Actor, pipeline: Pipeline, *, most: int) -> list[Fields]:
    """Lease re-runs to the caller, and return their messages.

    One that has not started when its lease ends is offered again, for twice as long, since it may
    only be waiting in a long queue.
    """
    check_may_report(actor, pipeline)
    if _is_held(pipeline):
        return []
    now, messages = timezone.now(), []
    due = Rerun.objects.wanted().filter(job__pipeline=pipeline, offer_at__lte=now)
    for rerun in due.order_by("-job__expedited", "-job__priority", "id")[:most]:
        lease = min(FIRST_LEASE * 2 ** min(rerun.offers, 10), LONGEST_LEASE)
        as_read = Rerun.objects.filter(pk=rerun.pk, offer_at=rerun.offer_at)
        if as_read.update(offer_at=now + lease, offers=rerun.offers + 1):
            messages.append(rerun.message)
    return messages


@transaction.atomic
def start(actor: Actor, pipeline: Pipeline, *, ticket: str, by: str) -> None:
    """Give the caller the right to run a re-run, or refuse. The same caller may ask again."""
    check_may_report(actor, pipeline)
    rerun, by = locked(pipeline, ticket), clean_text(by)
    if rerun is None:
        raise NotFound("No re-run has that ticket.")
    if rerun.started_by not in ("", by):
        raise Conflict("That re-run has been started already.")
    if not Rerun.objects.wanted().filter(pk=rerun.pk).exists():
        raise Conflict("The job no longer waits for that re-run.")
    if not rerun.started_by and rerun.offers and _is_held(pipeline):
        raise Conflict("The pipeline is on hold. The re-run is offered again afterwards.")
    if "resume" in rerun.message:  # It cannot be called back, whatever becomes of the job.
        work.accept_sent_in(rerun.job, rerun.run)
    rerun.started_by, rerun.started_at = by, rerun.started_at or timezone.now()
    rerun.message, rerun.offer_at = {}, None
    rerun.save()


def locked(pipeline: Pipeline, ticket: str) -> Rerun | None:
    """Return a ticket's re-run, with its job locked."""
    found = Rerun.objects.filter(job__pipeline=pipeline, ticket=clean_text(ticket))
    if (seen := found.select_related("job").first()) is None:
        return None
    job, rerun = lock_job(seen.job), found.get()
    rerun.job = job
    return rerun


def is_current(rerun: Rerun) -> bool:
    """Say whether a report on this re-run decides what becomes of its job."""
    return rerun.job.is_open and rerun.run == rerun.job.run and not rerun.ended


def end(reruns: QuerySet[Rerun]) -> None:
    reruns.filter(ended=False).update(ended=True, offer_at=None, message={})


def _is_held(pipeline: Pipeline) -> bool:
    return bool(pipeline.held_at) or pipeline.site.name in holds.held()
