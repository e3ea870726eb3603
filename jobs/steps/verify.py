"""Reads the page back from the site."""

from datetime import datetime

from django.utils import timezone

from jobs.models import Job
from jobs.publishing.revisions import document_of
from jobs.sdk import Outputs, StepContext, StepError, step


@step(
    "verify",
    reads=["_revision"],
    settings={},
    dependency=lambda setup: setup.site.name if setup.site.remote else "",
    codes=["live_page_differs", "not_visible_yet"],
    quick=True,
    carries_over=False,
)
def verify(context: StepContext) -> Outputs:
    page, number = context.host.page, context.fields["_revision"]
    revision = page.revisions.get(number=number)
    holding = context.site.look_up(document_of(page, revision, context.correlation_id))
    if holding is None:
        context.warn("The site confirmed the page, but cannot be asked about it afterwards.")
    elif holding.revision != number:
        _allow_time(context, max(revision.created_at, page.modified_at or revision.created_at))
        context.host.on_record(_doubt)
        found = (
            "another version of the page" if holding.revision else "no such page, or a changed one"
        )
        raise StepError("live_page_differs", f"The site has {found}.", endpoint=page.url)
    return {}


def _allow_time(context: StepContext, written_at: datetime) -> None:
    """A site may confirm a page before its cache or its queue shows it."""
    left = context.site.settle_seconds - (timezone.now() - written_at).total_seconds()
    if left > 0:
        raise StepError("not_visible_yet", "The site has not shown the page yet.", retry_after=left)


def _doubt(job: Job) -> None:
    job.page.needs_recheck = True
    job.page.save(update_fields=["needs_recheck"])
