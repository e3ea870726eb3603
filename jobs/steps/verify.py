"""Reads the page back: from the site's own records, and then as a visitor gets it."""

from datetime import datetime

from django.utils import timezone

from jobs.content import markup
from jobs.models import Job
from jobs.publishing.revisions import document_of, numbered
from jobs.publishing.writes import is_behind, note_theirs
from jobs.sdk import Document, Holding, Outputs, Problem, SiteConflict, StepContext, StepError, step


@step(
    "verify",
    reads=["_revision"],
    settings={},
    dependency=lambda setup: setup.site.name if setup.site.remote or setup.site.is_visited else "",
    codes=[
        *("live_page_differs", "live_page_faulty", "cms_conflict"),
        *("not_visible_yet", "revision_outdated"),
    ],
    quick=True,
    carries_over=False,
)
def verify(context: StepContext) -> Outputs:
    page, number = context.host.page, context.fields["_revision"]
    revision = numbered(page, number)
    document = document_of(page, revision, context.correlation_id)
    written_at = max(revision.created_at, page.modified_at or revision.created_at)
    holding = context.site.look_up(document)
    if holding is None:
        context.warn("The site confirmed the page, but cannot be asked about it afterwards.")
    elif theirs := holding.theirs:
        context.host.on_record(lambda job: note_theirs(job.page, theirs))
        raise SiteConflict(context.site.name, theirs, own=True)
    elif holding.revision != number:
        _allow_time(context, written_at)
        context.host.on_record(_doubt)
        found = (
            "another version of the page" if holding.revision else "no such page, or a changed one"
        )
        raise StepError("live_page_differs", f"The site has {found}.", endpoint=page.url)
    elif is_behind(page):  # Asking has only now brought that to light.
        raise StepError("revision_outdated", "The site's plugins have changed since it was sent.")

    if faults := _as_a_visitor(context, document, holding or Holding(None)):
        _allow_time(context, written_at)
        raise StepError.of(
            [Problem("live_page_faulty", each) for each in faults], endpoint=page.url
        )
    return {}


def _as_a_visitor(context: StepContext, document: Document, holding: Holding) -> list[str]:
    url, content = context.host.page.url, document.content
    shown = context.site.read_back(url, content.path)
    if shown is None:
        return []
    if content.withdrawn:
        return ["The withdrawn page can still be opened."] if shown.status == 200 else []
    faults = markup.live_faults(shown, content, url, holding.rendered or content.html)
    return [*faults, *markup.tag_faults(shown, holding.head)]


def _allow_time(context: StepContext, written_at: datetime) -> None:
    """Fail for a retry while the site is still settling.

    A site may confirm a page before its cache or its queue shows it.
    """
    left = context.site.settle_seconds - (timezone.now() - written_at).total_seconds()
    if left > 0:
        raise StepError("not_visible_yet", "The site has not shown the page yet.", retry_after=left)


def _doubt(job: Job) -> None:
    job.page.needs_recheck = True
    job.page.save(update_fields=["needs_recheck"])
