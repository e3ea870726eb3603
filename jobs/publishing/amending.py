"""Sends a page's live revision again with one change, ahead of any open job.

It starts from what readers have, so none of an open job's work gets out with it.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import takewhile

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from jobs.engine.locks import lock_page
from jobs.engine.periodic import for_each
from jobs.models import Page, WriteIntent
from jobs.pipelines.bound import current
from jobs.publishing import deploys, reservations, revisions
from jobs.publishing.reconcile import Superseded, send_unattended
from jobs.publishing.writes import Write
from jobs.sdk import Connector, Content, StepError

NEXT_TRY = timedelta(seconds=60)
SOON = timedelta(seconds=1)


def for_a_while(pages: Iterable[Page], handle: Callable[[Page], bool], seconds: float) -> int:
    """Handle pages until the time is up, so that a slow site delays no other pass for long."""
    deadline = time.monotonic() + seconds
    return for_each(takewhile(lambda page: time.monotonic() < deadline, pages), handle)


@dataclass(frozen=True)
class Amendment:
    change: Callable[[Page, Content], Content]
    """From the locked page and its live content, to what is to be sent."""
    wanted: Q
    """Matches the page for as long as the change is still to be made."""
    mends_links: bool = False
    """Unlike hiding, that is no reason to write over what may be a newer text."""

    def send(self, page: Page) -> None:
        """Make the change on the site.

        Raise `Superseded` if the page is busy, and `StepError` if the site does not take it.
        """
        site = current(page.pipeline).site
        if earlier := WriteIntent.objects.filter(page=page).first():
            if site.deploy and self._is_in_the_folder(page, site, earlier):
                return
            self._settle(page, site, earlier)
        if prepared := self._intend(page, site):
            write, intent = prepared
            try:
                send_unattended(page, write, intent, lambda: self._check(intent))
            except StepError as error:
                _fail(page, write, error)
                raise

    def _check(self, intent: WriteIntent) -> None:
        ours = Page.objects.filter(pk=intent.pk, intent__created_at=intent.created_at, lease=None)
        if not ours.filter(self.wanted).exists():
            raise Superseded

    def _is_in_the_folder(self, page: Page, site: Connector, intent: WriteIntent) -> bool:
        """Say whether this very change waits for a deploy. If not, make way for hiding."""
        live, there = revisions.live_revision(page), revisions.content_of(intent.revision)
        ours = self.change(page, revisions.content_of(live)) if live else there
        if replace(ours, aliases=there.aliases) == there:
            return intent.deploy is not None
        if self.mends_links and intent.deploy:
            raise Superseded
        self._check(intent)
        earlier = Write.of(page, intent.revision, site, intent.job)
        deploys.take_back(page, earlier, lambda: self._check(intent))
        return False

    def _settle(self, seen: Page, site: Connector, intent: WriteIntent) -> None:
        settled_at = intent.sent_at + timedelta(seconds=site.settle_seconds)
        if not site.idempotent and timezone.now() < settled_at:
            raise Superseded  # That write may still be on its way.
        earlier = Write.of(seen, intent.revision, site, intent.job)
        holding = earlier.ask(lambda: self._check(intent))
        may_repeat = intent.revision.mends_links and site.idempotent
        if holding is None and self.mends_links and not may_repeat:
            raise StepError("outcome_unknown", "It is not known whether its last write arrived.")
        with transaction.atomic():
            page = lock_page(seen.pk)
            self._check(intent)
            if holding is None:
                reservations.keep_for_good(page, intent.path)
                earlier.drop(page)
            else:
                earlier.settle(page, holding, intent.job)

    @transaction.atomic
    def _intend(self, seen: Page, site: Connector) -> tuple[Write, WriteIntent] | None:
        page, same = lock_page(seen.pk), Page.objects.filter(pk=seen.pk)
        if not same.filter(lease=None, intent=None).exists():
            raise Superseded
        live = revisions.live_revision(page)
        if live is None or not same.filter(self.wanted).exists():
            return None
        content, job = self.change(page, revisions.content_of(live)), page.jobs.newest()
        write = Write.again(page, live, content, site, job, mends_links=self.mends_links)
        return write, write.intend(page)


@transaction.atomic
def _fail(seen: Page, write: Write, error: StepError) -> None:
    page = lock_page(seen.pk)
    if Page.objects.filter(pk=page.pk, lease=None, intent__revision=write.revision).exists():
        write.fail(page, error)
