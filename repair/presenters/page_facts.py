"""The answers that the pages screen gives about a page, in words."""

from dataclasses import dataclass

from jobs.models import Job, Visibility
from jobs.pipelines.bound import current
from repair.presenters.status import Status, status_of

STATUSES = {
    Visibility.DRAFT: Status("Never live", "quiet"),
    Visibility.STAGED: Status("Draft on the site", "warn"),
    Visibility.PUBLISHED: Status("Live", "good"),
    Visibility.UNLISTED: Status("Live, unlisted", "busy"),
    Visibility.WITHDRAWN: Status("Withdrawn", "bad"),
}


@dataclass(frozen=True)
class PageFacts:
    status: Status
    in_sitemap: str
    indexable: str
    canonical: str
    newer: str
    """The status of its open job."""


def facts_of(latest: Job) -> PageFacts:
    page = latest.page
    published = page.visibility == Visibility.PUBLISHED
    ours = current(latest.pipeline).site.folder is not None
    listed = ("Leaving" if page.hide_at else "Yes") if ours else "Up to the site"
    return PageFacts(
        status=Status("Being hidden", "warn")
        if page.hide_at
        else STATUSES[Visibility(page.visibility)],
        in_sitemap=listed if published else "No",
        indexable="Yes" if published else "No",
        canonical=(page.canonical or "Itself") if page.is_live else "None",
        newer=status_of(latest).words if latest.is_open else "",
    )
