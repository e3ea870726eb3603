"""Unlists and withdraws pages, in a pass that goes ahead of any open job.

It sends the live revision again, hidden, so none of an open job's work gets out with it.
"""

import time
from datetime import timedelta
from itertools import takewhile

from django.db import transaction
from django.utils import timezone

from jobs.accounts.actors import SYSTEM
from jobs.content.rendering import hidden
from jobs.engine import holds, records
from jobs.engine.locks import lock_page
from jobs.engine.periodic import ROWS_PER_PASS, for_each, postpone
from jobs.models import Action, Event, Job, Page, WriteIntent
from jobs.pipelines.bound import current
from jobs.publishing import reservations, revisions, writes
from jobs.publishing.reconcile import Superseded, send_unattended
from jobs.publishing.writes import Write
from jobs.sdk import Connector, StepError

SECONDS_PER_PASS = 2
NEXT_TRY = timedelta(seconds=60)
SOON = timedelta(seconds=1)


def hide_pages() -> int:
    deadline = time.monotonic() + SECONDS_PER_PASS
    due = Page.objects.filter(hide_at__lte=timezone.now(), lease=None)
    due = due.exclude(site__name__in=holds.closed()).select_related("pipeline")
    pages = list(due.order_by("hide_at")[:ROWS_PER_PASS])
    return for_each(takewhile(lambda page: time.monotonic() < deadline, pages), _hide)


def _hide(page: Page) -> bool:
    if postpone(page, "hide_at", NEXT_TRY) is None:
        return False
    site, job, write = current(page.pipeline).site, page.jobs.newest(), None
    try:
        if earlier := WriteIntent.objects.filter(page=page).first():
            _settle(page, site, earlier)
        if prepared := _intend(page, site, job):
            write, intent = prepared
            send_unattended(page, write, intent, lambda: _check(intent))
    except Superseded:
        waiting = Page.objects.filter(pk=page.pk, hide_at__isnull=False)
        waiting.update(hide_at=timezone.now() + SOON)
        return False
    except StepError as error:
        _note_failure(page, job, write, error)
    return True


def _check(intent: WriteIntent) -> None:
    ours = WriteIntent.objects.filter(pk=intent.pk, created_at=intent.created_at)
    if not ours.filter(page__lease=None, page__hide_at__isnull=False).exists():
        raise Superseded


def _settle(seen: Page, site: Connector, intent: WriteIntent) -> None:
    if not site.idempotent and timezone.now() < intent.sent_at + timedelta(
        seconds=site.settle_seconds
    ):
        raise Superseded  # That write may still be on its way.
    earlier = Write.of(seen, intent.revision, site, intent.job)
    holding = earlier.ask(lambda: _check(intent))
    with transaction.atomic():
        page = lock_page(seen.pk)
        _check(intent)
        if holding is None:
            reservations.keep_for_good(page, intent.path)
            earlier.drop(page)
        else:
            earlier.settle(page, holding, intent.job)


@transaction.atomic
def _intend(seen: Page, site: Connector, job: Job) -> tuple[Write, WriteIntent] | None:
    page = lock_page(seen.pk)
    if not Page.objects.filter(pk=page.pk, lease=None, intent=None).exists():
        raise Superseded
    live = revisions.live_revision(page)
    if page.hide_at is None or live is None:
        return None
    content = hidden(revisions.content_of(live), writes.asked_visibility(page))
    revision = revisions.revision_for(page, content, text_key="")
    revisions.keep(page, job, revision, content, revisions.fields_of(live))
    write = Write.of(page, revision, site, job)
    return write, write.intend(page)


@transaction.atomic
def _note_failure(seen: Page, job: Job, write: Write | None, error: StepError) -> None:
    page, message = lock_page(seen.pk), records.safe(error)
    if (
        write
        and Page.objects.filter(pk=page.pk, lease=None, intent__revision=write.revision).exists()
    ):
        write.fail(page, error)
    if page.hide_at and page.hide_error != message:
        page.hide_error = message
        page.save(update_fields=["hide_error"])
        Event.log(Action.HIDING_FAILED, SYSTEM, job=job, reason=message)
