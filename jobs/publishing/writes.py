"""One write to a site: its intent, its sending, and what we record once we know how it went."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Self

from django.utils import timezone

from jobs.accounts.actors import SYSTEM
from jobs.models import Action, Event, Job, Page, Reservation, Revision, Visibility, WriteIntent
from jobs.publishing import reservations, sitemaps
from jobs.publishing.revisions import document_of
from jobs.sdk import Connector, Document, Holding, Receipt


@dataclass
class Write:
    site: Connector
    revision: Revision
    document: Document
    job_id: int
    held_keys: frozenset[str]
    leaving: bool = False

    @classmethod
    def of(cls, page: Page, revision: Revision, site: Connector, job: Job) -> Self:
        document = document_of(page, revision, str(job.correlation_id))
        own = list(reservations.held().filter(page=page))
        former = tuple(
            each.path
            for each in own
            if each.path
            and each.status != Reservation.Status.RESERVED
            and each.path != document.content.path
        )
        document = replace(document, former_paths=former)
        return cls(site, revision, document, job.pk, frozenset(each.key for each in own))

    @property
    def keys(self) -> list[str]:
        return reservations.keys_of(self.document.content.path, self.revision.text_key)

    @property
    def reserved(self) -> bool:
        return self.held_keys.issuperset(self.keys)

    # These two call the site, so they run outside transactions.

    def send(self, page: Page, guard: Callable[[], None]) -> Receipt:
        if self.leaving:
            sitemaps.rebuild(page.site_id, self.site, sitemaps.shard_of(page))
        return self.site.publish(self.document, guard)

    def ask(self, guard: Callable[[], None]) -> Holding | None:
        """What the site holds. A write that went public and was then cut off is finished."""
        holding = self.site.look_up(self.document)
        if holding and holding.revision == self.revision.number and not holding.complete:
            return Holding(holding.revision, self.site.publish(self.document, guard))
        return holding

    # The rest need the page locked.

    def intend(self, page: Page) -> WriteIntent:
        """The intent takes over any doubt about the page: settling it will ask the site."""
        content = self.document.content
        self.leaving = page.visibility == Visibility.PUBLISHED and (
            content.path != page.path or not content.indexable
        )
        if page.needs_recheck:
            page.needs_recheck = False
            page.save(update_fields=["needs_recheck"])
        return WriteIntent.objects.create(
            page=page,
            revision=self.revision,
            job_id=self.job_id,
            path=content.path,
            leaving=self.leaving,
            check_at=timezone.now() + timedelta(seconds=self.site.settle_seconds),
        )

    def confirm(self, page: Page, receipt: Receipt) -> None:
        content = self.document.content
        WriteIntent.objects.filter(page=page).delete()
        reservations.go_live(page, content.path, self.revision.text_key)
        unchanged = page.live_revision is not None and (
            page.revisions.filter(number=page.live_revision, digest=self.revision.digest).exists()
        )
        page.modified_at = page.modified_at if unchanged else timezone.now()
        page.live_revision, page.path = self.revision.number, content.path
        page.url, page.remote_id = receipt.url or content.url, receipt.remote_id or page.remote_id
        page.visibility = Visibility.PUBLISHED if content.indexable else Visibility.UNLISTED
        page.save()
        sitemaps.mark_changed(page)  # The job may be abandoned before its `sitemap` step.
        detail = {"revision": self.revision.number, "url": page.url}
        Event.log(Action.PUBLISHED, SYSTEM, job_id=self.job_id, detail=detail)

    def drop(self, page: Page) -> None:
        """The site does not have it."""
        WriteIntent.objects.filter(page=page).delete()
        if page.is_live:
            sitemaps.mark_changed(page)
        if not page.jobs.filter(closed_at=None).exists():
            reservations.release(page)

    def settle(self, page: Page, holding: Holding, job: Job) -> None:
        """Bring our records in line with the site's answer, and end the intent."""
        held, live = holding.revision or 0, page.live_revision or 0
        detail = {"sent": self.revision.number, "held": holding.revision}
        Event.log(Action.RECONCILED, SYSTEM, job_id=self.job_id, detail=detail)
        if held > live and (revision := page.revisions.filter(number=held).first()):
            Write.of(page, revision, self.site, job).confirm(page, holding.receipt)
        elif held < live:
            page.needs_recheck = True
            page.save(update_fields=["needs_recheck"])
        self.drop(page)


def is_live(page: Page, revision_number: int) -> bool:
    """Whether the site is known to hold this revision, with no other on its way."""
    confirmed = page.live_revision == revision_number and not page.needs_recheck
    return confirmed and not WriteIntent.objects.filter(page=page).exists()
