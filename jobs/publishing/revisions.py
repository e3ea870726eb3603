"""Numbers and stores revisions."""

from dataclasses import asdict

from jobs.models import Job, Page, Revision
from jobs.models.blob import pack, unpack
from jobs.sdk import Content, Document
from jobs.values import digest


def revision_for(page: Page, content: Content, text_key: str) -> Revision:
    """The page's last revision if it has this content, or else the next one, not yet saved.

    Going back to earlier content takes a new number, and so does sending the live content again
    to a site that lost it: the site would ignore a number, and a key, that it has seen.
    """
    content_digest = digest(asdict(content))
    lost = page.needs_recheck and page.live_revision == page.last_revision
    if page.last_revision and not lost:
        last = page.revisions.get(number=page.last_revision)
        if last.digest == content_digest:
            return last
    number = page.last_revision + 1
    return Revision(page_id=page.pk, number=number, digest=content_digest, text_key=text_key)


def keep(page: Page, job: Job, revision: Revision, content: Content) -> None:
    """Save a revision from `revision_for`, with the page locked."""
    if revision.pk is None:
        [revision.content] = pack(asdict(content))
        revision.job = job
        revision.save()
        page.last_revision = revision.number
        page.save(update_fields=["last_revision"])


def content_of(revision: Revision) -> Content:
    return Content(**unpack(revision.content)[0])


def document_of(page: Page, revision: Revision, correlation_id: str = "") -> Document:
    return Document(
        page_id=str(page.uuid),
        page_key=page.key,
        revision=revision.number,
        content=content_of(revision),
        remote_id=page.remote_id,
        correlation_id=correlation_id,
    )
