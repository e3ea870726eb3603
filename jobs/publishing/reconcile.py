"""Settles writes which no worker is going to come back to, in a scheduler pass.

It finds out what became of an intent whose job has stopped, and puts the live revision back on a
site that has lost it. It never sends content that was not live already.
"""

import logging
from collections.abc import Callable
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from jobs.engine import holds
from jobs.engine.locks import lock_page
from jobs.engine.periodic import for_each, postpone
from jobs.models import Job, Page, WriteIntent
from jobs.models.states import MOVING
from jobs.pipelines.bound import current
from jobs.publishing import revisions
from jobs.publishing.writes import Write
from jobs.sdk import Holding, StepError

logger = logging.getLogger(__name__)

PAGES_PER_PASS = 20
SHORTEST_WAIT, LONGEST_WAIT = timedelta(seconds=5), timedelta(hours=1)


class Superseded(Exception):
    """A worker has taken up the page."""


def reconcile_writes() -> int:
    unattended = _unattended().exclude(site__name__in=holds.closed())
    intents = WriteIntent.objects.filter(check_at__lte=timezone.now(), deploy=None)
    due = unattended.filter(pk__in=intents.values("page"))  # A join would read every page.
    doubted = unattended.filter(needs_recheck=True, intent=None)
    pages = [*due.order_by("intent__check_at")[:PAGES_PER_PASS], *doubted[:PAGES_PER_PASS]]
    return for_each(pages, _reconcile)


def _unattended() -> QuerySet[Page]:
    """Return the pages that neither a worker nor the pass for hiding them is about to write."""
    moving = Job.objects.filter(page=OuterRef("pk"), state__in=MOVING)
    return Page.objects.filter(~Exists(moving), lease=None, hide_at=None)


def _reconcile(page: Page) -> bool:
    intent = _claim(page)
    if intent is None:
        return False
    job = intent.job
    write = Write.of(page, intent.revision, current(job.pipeline).site, job)
    try:
        holding = write.ask(lambda: _check(intent))
        if restore := _settle(intent, write, holding):
            again, renewed = restore
            send_unattended(page, again, renewed, lambda: _check(renewed))
    except StepError as error:
        logger.warning("The site could not be asked about page %s: %s", page.pk, error)
        return False
    except Superseded:
        return False
    return not WriteIntent.objects.filter(pk=page.pk).exists()


@transaction.atomic
def _claim(seen: Page) -> WriteIntent | None:
    """Claim the page's intent if it is due.

    Putting off the next look keeps a second scheduler away meanwhile.
    """
    page, now = lock_page(seen.pk), timezone.now()
    if not _unattended().filter(pk=page.pk).exists():
        return None
    intent = WriteIntent.objects.filter(page=page).first()
    if intent is None and page.needs_recheck:
        revision = page.revisions.get(number=page.live_revision or page.last_revision)
        job = revision.job
        intent = Write.of(page, revision, current(job.pipeline).site, job).intend(page)
    elif intent is None or intent.check_at > now:
        return None
    ours = postpone(
        intent, "check_at", min(max(now - intent.created_at, SHORTEST_WAIT), LONGEST_WAIT)
    )
    return None if ours is None else ours.get()


def _check(intent: WriteIntent) -> None:
    ours = _unattended().filter(pk=intent.pk, intent__created_at=intent.created_at)
    if not ours.exists():
        raise Superseded


@transaction.atomic
def _settle(
    intent: WriteIntent, write: Write, holding: Holding | None
) -> tuple[Write, WriteIntent] | None:
    """Record the site's answer. If it lacks the live revision, intend to send that again."""
    page, job = lock_page(intent.pk), intent.job
    _check(intent)
    live = revisions.live_revision(page)
    lacks_live = (
        holding
        and not holding.theirs
        and page.is_live
        and (holding.revision or 0) < (page.live_revision or 0)
    )
    if lacks_live and not write.site.idempotent:
        return None  # Sending it again might make a second post, so that is for a person.
    if holding is not None:
        write.settle(page, holding, job)
    elif live and live.digest == write.revision.digest and write.site.idempotent:
        write.drop(page)
        page.needs_recheck = True
    else:
        return None
    live = revisions.live_revision(page)
    if not (live and page.needs_recheck) or revisions.intent_of(page):
        return None
    if page.differs_from_backup:  # It is for a person to choose between the two.
        page.needs_recheck = False
        page.save(update_fields=["needs_recheck"])
        return None

    restore = Write.again(page, live, revisions.content_of(live), write.site, job)
    renewed = restore.intend(page)
    # It keeps its age, so that a site which refuses it is asked less and less often.
    renewed.created_at, renewed.check_at = intent.created_at, max(intent.check_at, renewed.check_at)
    renewed.save()
    return restore, renewed


def send_unattended(
    page: Page, write: Write, intent: WriteIntent, guard: Callable[[], None]
) -> None:
    receipt = write.send(page, guard)
    with transaction.atomic():
        page = lock_page(page.pk)
        if WriteIntent.objects.filter(pk=page.pk, created_at=intent.created_at).exists():
            write.arrive(page, receipt)
        else:
            page.needs_recheck = True  # Ours may have landed after the worker's.
            page.save(update_fields=["needs_recheck"])
