"""One write to a site: its intent, its sending, and what we record once we know how it went."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Self

from django.utils import timezone

from jobs.accounts.actors import SYSTEM
from jobs.content.fields import VISIBILITY
from jobs.content.paths import path_key
from jobs.engine import work
from jobs.models import (
    Action,
    Event,
    Job,
    Page,
    Revision,
    SitePost,
    SiteStatus,
    Visibility,
    WriteIntent,
    sets,
)
from jobs.models.job import CHANGED_SINCE_BACKUP
from jobs.pipelines.bound import current
from jobs.publishing import links, page_files, reservations, revisions, sitemaps
from jobs.publishing.revisions import content_of, document_of, intent_of, live_revision
from jobs.publishing.schedule import first_recheck
from jobs.sdk import (
    Connector,
    Content,
    Document,
    Holding,
    Post,
    PostStatus,
    Receipt,
    SiteConflict,
    StepError,
)

CONFIRMED = (
    *("modified_at", "live_revision", "path", "url", "remote_id", "remote_stamp", "changed_there"),
    *("consent", "live_title", "visibility", "canonical", "redirect_to", "shown_wrongly"),
    *("check_at", "hide_at", "hide_error"),
)
WOULD_REPLACE = (
    "The site has another version of the page than the backup had, and this would replace it. "
    "Settle its job first, or withdraw it."
)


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
        if page.may_overwrite(job.pk, document.content.path) and not document.content.withdrawn:
            theirs = {"remote_id": page.consent["id"], "remote_stamp": page.consent["stamp"]}
            document = replace(document, confirmed=None, **theirs)
        own = reservations.held_by(page.pk)
        held_keys, content = frozenset(each.key for each in own), document.content
        aliases = (each for each in content.aliases if path_key(each) in held_keys)
        former = (*dict.fromkeys([*reservations.old_addresses(own, content.path), *aliases]),)
        document = replace(document, former_paths=former, is_held=page_files.is_held)
        if site.folder and page.live_revision:
            left = (p for p in page_files.rendered_paths(page) if p not in (content.path, *former))
            document = replace(document, left_paths=tuple(left))
        return cls(site, revision, document, job.pk, held_keys)

    @classmethod
    def again(
        cls,
        page: Page,
        live: Revision,
        content: Content,
        site: Connector,
        job: Job,
        *,
        mends_links: bool = False,
    ) -> Self:
        """Make a write of the live revision, or of an amended copy, that no job's steps have made.

        It leaves out the aliases that have gone to other pages since. Lock the page first.
        """
        if page.differs_from_backup and not content.withdrawn:
            raise StepError(CHANGED_SINCE_BACKUP, WOULD_REPLACE)
        held_keys = {each.key for each in reservations.held_by(page.pk)}
        content = replace(content, aliases=[a for a in content.aliases if path_key(a) in held_keys])
        revision = revisions.revision_for(page, content, live.text_key if content.indexable else "")
        if revision.pk is None:
            revision.mends_links = mends_links
        revisions.keep(page, job, revision, content, revisions.fields_of(live))
        return cls.of(page, revision, site, job)

    @property
    def request(self) -> reservations.ReservationRequest:
        content = self.document.content
        return reservations.ReservationRequest(
            content.path, self.revision.text_key, content.aliases
        )

    @property
    def reserved(self) -> bool:
        return self.document.content.withdrawn or self.held_keys.issuperset(self.request.keys)

    # These two call the site, so they run outside transactions.

    def send(self, page: Page, guard: Callable[[], None]) -> Receipt:
        if self.leaving:
            sitemaps.take_out(page, self.site)
        return self.site.publish(self.document, guard)

    def ask(self, guard: Callable[[], None]) -> Holding | None:
        """Ask what the site holds. A write that went public and was then cut off is finished."""
        holding = self.site.look_up(self.document)
        if holding and holding.revision == self.revision.number and not holding.complete:
            stamp = holding.receipt.stamp or self.document.remote_stamp
            found = replace(self.document, remote_stamp=stamp)
            found = replace(found, remote_id=holding.receipt.remote_id or found.remote_id)
            return Holding(holding.revision, self.site.publish(found, guard))
        return holding

    # The rest need the page locked.

    def intend(self, page: Page) -> WriteIntent:
        """Record the intent to write.

        It takes over any doubt about the page: settling it will ask the site.
        """
        content = self.document.content
        self.leaving = page.visibility == Visibility.PUBLISHED and (
            content.path != page.path or not content.indexable
        )
        if page.needs_recheck:
            page.needs_recheck = False
            page.save(update_fields=["needs_recheck"])
        intent = WriteIntent(
            page=page,
            revision=self.revision,
            job_id=self.job_id,
            path=content.path,
            leaving=self.leaving,
            check_at=timezone.now() + timedelta(seconds=self.site.settle_seconds),
        )
        sets.add(intent)
        return intent

    def arrive(self, page: Page, receipt: Receipt) -> None:
        """Record that the site took the write. If it has a deploy, only that confirms it."""
        if not self.site.deploy:
            self.confirm(page, receipt)
            return
        number = SiteStatus.want_deploy(page.site_id)
        WriteIntent.objects.filter(page=page, revision=self.revision).update(deploy=number)

    def confirm(self, page: Page, receipt: Receipt) -> None:
        content, before = self.document.content, dict(vars(page))
        sets.remove(WriteIntent, page.pk, page.pk)
        reservations.go_live(page, self.request)
        links.record(page, [] if content.withdrawn else content.links)
        stays = content.indexable and page.url == (receipt.url or content.url)
        if page.is_live and not stays:
            links.doubt_those_to(page)
        unchanged = (live := live_revision(page)) and live.digest == self.revision.digest
        page.modified_at = page.modified_at if unchanged else timezone.now()
        page.live_revision, page.path = self.revision.number, content.path
        page.url = page.url if content.withdrawn else receipt.url or content.url
        page.remote_id = receipt.remote_id or page.remote_id
        page.remote_stamp, page.changed_there, page.consent = receipt.stamp, False, {}
        page.live_title, page.visibility = content.title, visibility_of(content)
        page.canonical = None if content.canonical == content.url else content.canonical
        page.redirect_to, page.shown_wrongly = content.redirect_to, False
        # A withdrawn page is opened at once, since a site may confirm and go on showing it.
        page.check_at = first_recheck(page.pipeline) if page.is_live else timezone.now()
        hidden = page.hide_at and is_hidden_as_asked(page)
        if hidden:
            page.hide_at, page.hide_error = None, ""
        sets.change(page, (name for name in CONFIRMED if getattr(page, name) != before[name]))
        if self.site.has_inventory:  # It may have been someone else's until now.
            SitePost.objects.filter(site=page.site_id, remote_id=page.remote_id).delete()
        sitemaps.mark_changed(page)  # The job may be abandoned before its `sitemap` step.
        detail = {"revision": self.revision.number, "url": page.url}
        if not content.withdrawn:
            action = Action.LINKS_MENDED if self.revision.mends_links else Action.PUBLISHED
            Event.log(action, SYSTEM, job_id=self.job_id, detail=detail)
            work.accept_sent(page, self.revision.number)
        if hidden:
            Event.log(Action.HIDDEN, SYSTEM, job_id=self.job_id, detail=detail)

    def fail(self, page: Page, error: StepError, *, in_doubt: bool = False) -> None:
        """Keep what the error tells of the site, and the intent if the write may have arrived."""
        if error.staged:
            note_staged(page, error.staged)
        if isinstance(error, SiteConflict) and error.own:
            note_theirs(page, error.post)
        if not (error.uncertain or in_doubt):
            self.drop(page)

    def drop(self, page: Page) -> None:
        """End the intent of a write that the site does not have."""
        sets.remove(WriteIntent, page.pk, page.pk)
        if page.is_live:
            sitemaps.mark_changed(page)
        if not page.jobs.open().exists():
            reservations.release(page)

    def settle(self, page: Page, holding: Holding, job: Job) -> None:
        """Bring our records in line with the site's answer, and end the intent."""
        held, live = holding.revision or 0, page.live_revision or 0
        detail = {"sent": self.revision.number, "held": holding.revision}
        Event.log(Action.RECONCILED, SYSTEM, job_id=self.job_id, detail=detail)
        if held > live and (revision := page.revisions.filter(number=held).first()):
            Write.of(page, revision, self.site, job).arrive(page, holding.receipt)
            if self.site.deploy and revision == self.revision:
                return
        elif held == live == self.revision.number and holding.receipt.stamp:
            page.remote_stamp = holding.receipt.stamp  # Asking may have finished the write.
            page.save(update_fields=["remote_stamp"])
        elif holding.staged:
            note_staged(page, holding.receipt)
        elif holding.theirs:
            note_theirs(page, holding.theirs)
        elif held < live and page.is_live:
            page.needs_recheck = True
            page.save(update_fields=["needs_recheck"])
        self.drop(page)


def is_live(page: Page, revision_number: int) -> bool:
    """Say whether the site is known to hold this revision, with no other on its way."""
    confirmed = page.live_revision == revision_number and not page.is_in_doubt
    return confirmed and intent_of(page) is None


def is_written(page: Page, revision_number: int) -> bool:
    """Say whether a revision is live, or lacks only the deploy that will make it so."""
    return is_live(page, revision_number) or awaits_deploy(page, revision_number)


def is_behind(page: Page) -> bool:
    """Say whether the site has changed since the page's last write, so that it may lack a part."""
    return page.is_live and current(page.pipeline).site.is_behind(page.remote_stamp)


def awaits_deploy(page: Page, revision_number: int) -> bool:
    intent = intent_of(page) if current(page.pipeline).site.deploy else None
    return intent is not None and bool(intent.deploy) and intent.revision.number == revision_number


def visibility_of(content: Content) -> Visibility:
    if content.withdrawn:
        return Visibility.WITHDRAWN
    return Visibility.PUBLISHED if content.indexable else Visibility.UNLISTED


def asked_visibility(page: Page) -> str:
    """Return unlisted or withdrawn if a person has made the page so, or else an empty string."""
    return page.overrides.filter(field=VISIBILITY).values_list("value", flat=True).first() or ""


def is_hidden_as_asked(page: Page) -> bool:
    if page.visibility != Visibility.UNLISTED:
        return page.visibility == Visibility.WITHDRAWN
    live = live_revision(page)
    noindex = live is not None and "noindex" in content_of(live).robots
    return noindex and asked_visibility(page) != Visibility.WITHDRAWN


def note_staged(page: Page, receipt: Receipt) -> None:
    page.remote_id, page.remote_stamp, page.consent = receipt.remote_id, receipt.stamp, {}
    if page.visibility == Visibility.DRAFT:
        page.visibility = Visibility.STAGED
    page.save(update_fields=["remote_id", "remote_stamp", "consent", "visibility"])


def note_theirs(page: Page, post: Post) -> None:
    """Record that someone has changed the page on the site.

    Our stamp stays, so that no write goes over it.
    """
    if post.remote_id != page.remote_id and post.page_id != str(page.uuid):
        return  # It is a post that the page was only allowed to take over.
    page.remote_id, page.changed_there = post.remote_id, True
    links.doubt_those_to(page)
    if post.status == PostStatus.PUBLIC and page.live_revision:
        page.url, page.visibility = post.url or page.url, Visibility.PUBLISHED
    elif page.is_live:
        page.visibility = Visibility.WITHDRAWN
    page.save(update_fields=["remote_id", "changed_there", "url", "visibility"])
