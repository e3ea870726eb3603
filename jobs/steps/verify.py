"""Reads the page back from the site."""

from jobs.models import Job
from jobs.publishing.revisions import content_of
from jobs.sdk import Document, Outputs, StepContext, StepError, step


@step(
    "verify",
    reads=["_revision"],
    settings={},
    dependency=lambda setup: setup.site.name if setup.site.remote else "",
    codes=["live_page_differs"],
    quick=True,
    carries_over=False,
)
def verify(context: StepContext) -> Outputs:
    page, number = context.host.page, context.fields["_revision"]
    document = Document(
        page_id=str(page.uuid),
        page_key=page.key,
        revision=number,
        content=content_of(page.revisions.get(number=number)),
        remote_id=page.remote_id,
        correlation_id=context.correlation_id,
    )
    holding = context.site.look_up(document)
    if holding is None:
        context.warn("The site confirmed the page, but cannot be asked about it afterwards.")
    elif holding.revision != number:
        context.host.on_record(_doubt)
        found = "another version of the page" if holding.revision else "no such page, or a changed one"
        raise StepError("live_page_differs", f"The site has {found}.", endpoint=page.url)
    return {}


def _doubt(job: Job) -> None:
    job.page.needs_recheck = True
    job.page.save(update_fields=["needs_recheck"])
