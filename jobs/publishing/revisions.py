"""Numbers and stores revisions."""

from collections.abc import Collection
from copy import deepcopy
from dataclasses import replace

from django.db.models import QuerySet

from jobs.content import images
from jobs.content.rendering import TEXT_FIELDS
from jobs.models import Asset, Job, Page, Revision, WriteIntent, sets
from jobs.models.blob import pack, unpack
from jobs.pipelines.bound import current
from jobs.sdk import Content, Document, Image
from jobs.values import Fields, digest

ADDED_LATER = (
    *("structured_data", "seo_title", "image_alt"),
    *("site_fields", "seo_fields", "shortcodes"),
)


def _as_stored(content: Content) -> Fields:
    """Leave out the later parts that it lacks, so its hash is what earlier releases made."""
    return {k: v for k, v in vars(content).items() if v or k not in ADDED_LATER}


def digest_of(content: Content) -> str:
    return digest(_as_stored(content))


def revision_for(page: Page, content: Content, text_key: str) -> Revision:
    """Return the page's last revision if it has this content, or else the next one, not yet saved.

    Going back to earlier content takes a new number, and so does sending the live content again
    to a site that lost it: the site would ignore a number, and a key, that it has seen.
    """
    content_digest = digest_of(content)
    lost = page.is_in_doubt and page.live_revision == page.last_revision
    if page.last_revision and page.may_send(page.last_revision) and not lost:
        last = numbered(page, page.last_revision)
        if last.digest == content_digest:
            return last
    number = max(page.last_revision, page.revision_floor) + 1
    return Revision(page_id=page.pk, number=number, digest=content_digest, text_key=text_key)


def keep(page: Page, job: Job, revision: Revision, content: Content, fields: Fields) -> None:
    """Save a revision from `revision_for`, with the page locked."""
    if revision.pk is None:
        kept = (*TEXT_FIELDS, *current(job.pipeline).definition.sent_fields)
        given = {name: fields[name] for name in kept if name in fields}
        revision.content, revision.fields = pack(_as_stored(content), given)
        revision.job, revision.unpacked = job, content
        sets.add(revision)
        page.last_revision, page.known_revisions[revision.number] = revision.number, revision
        sets.change(page, ["last_revision"])


def live_revision(page: Page) -> Revision | None:
    """Return the last revision that the site confirmed, be it one that withdrew the page."""
    return numbered(page, page.live_revision) if page.live_revision else None


def numbered(page: Page, number: int) -> Revision:
    if number not in page.known_revisions:
        page.known_revisions[number] = Revision.objects.get(page=page.pk, number=number)
    revision: Revision = page.known_revisions[number]
    return revision


def intent_of(page: Page) -> WriteIntent | None:
    return next(iter(sets.of_page(page.pk, WriteIntent, _intents)), None)


def _intents(pages: Collection[int]) -> QuerySet[WriteIntent]:
    return WriteIntent.objects.filter(page__in=pages)


def content_of(revision: Revision) -> Content:
    revision.unpacked = revision.unpacked or Content(**unpack(revision.content)[0])
    return deepcopy(revision.unpacked)


def fields_of(revision: Revision) -> Fields:
    return unpack(revision.fields)[0]


def document_of(page: Page, revision: Revision, correlation_id: str = "") -> Document:
    document = Document(
        page_id=str(page.uuid),
        page_key=page.key,
        revision=revision.number,
        content=content_of(revision),
        remote_id=page.remote_id,
        correlation_id=correlation_id,
        remote_stamp=page.remote_stamp,
        read_image=read_image,
    )
    if page.remote_stamp and not page.changed_there and (live := live_revision(page)):
        confirmed = replace(document, revision=live.number, content=content_of(live))
        return replace(document, confirmed=confirmed)
    return document


def read_image(path: str) -> Image:
    asset = Asset.objects.get(pk=images.digest_in(path))
    return Image(asset.media_type, bytes(asset.data))
