"""The answers that the pages screen gives about a page, in words."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from jobs.models import Job, Page, Site, SiteStatus, Visibility
from jobs.monitoring import findings
from jobs.pipelines.bound import current
from jobs.sdk import Connector
from repair.presenters.status import Status, status_of

STATUSES = {
    Visibility.DRAFT: Status("Never live", "quiet"),
    Visibility.STAGED: Status("On the site, not public", "warn"),
    Visibility.PUBLISHED: Status("Live", "good"),
    Visibility.UNLISTED: Status("Live, unlisted", "busy"),
    Visibility.WITHDRAWN: Status("Withdrawn", "bad"),
}

HALF_DEPLOYED = "Not known: the deploy that failed may have carried this version."
MOST_FAULTS = 5


@dataclass(frozen=True)
class PageFacts:
    status: Status
    in_sitemap: str
    indexable: str
    canonical: str
    newer: str
    """The status of its open job."""


def unserved_folder(site: Connector) -> Path | None:
    """Return the site's folder, if Mendery has no way to know that anything serves it."""
    return None if site.deploy or site.is_visited else site.folder


def facts_of(latest: Job) -> PageFacts:
    page = latest.page
    published = page.visibility == Visibility.PUBLISHED
    site = current(latest.pipeline).site
    listed = ("Leaving" if page.hide_at else "Yes") if site.folder else "Up to the site"
    return PageFacts(
        status=_status_of(page, site),
        in_sitemap=listed if published else "No",
        indexable="Yes" if published else "No",
        canonical=(page.canonical or "Itself") if page.is_live else "None",
        newer=status_of(latest).words if latest.is_open else "",
    )


def _status_of(page: Page, site: Connector) -> Status:
    if page.hide_at:
        return Status("Being hidden", "warn")
    if page.is_still_shown:
        return Status("Withdrawn, but still shown", "bad")
    status = STATUSES[Visibility(page.visibility)]
    if unserved_folder(site):
        return replace(status, words=status.words.replace("Live", "Written to the folder"))
    return status


def half_deployed(page: Page) -> str:
    """Say that a deploy which failed may have carried a write of the page, if one may have."""
    if not (page.last_revision > (page.live_revision or 0) and current(page.pipeline).site.deploy):
        return ""
    failed = SiteStatus.objects.filter(site=page.site_id).exclude(deploy_error="").exists()
    was_written = failed and page.jobs.newest().attempts.filter(step="publish").exists()
    return HALF_DEPLOYED if was_written else ""


def out_of_sight(page: Page) -> str:
    """Say whether readers can see a page that is not live by our records."""
    if page.shown_wrongly:
        return "The site may still show it." if page.changed_there else "The site still shows it."
    if doubt := half_deployed(page):
        return doubt
    if hasattr(page, "intent") and page.intent.deploy:
        return "Not yet. It is in the site's folder, and waits for a deploy."
    if hasattr(page, "intent") or page.needs_recheck:
        return "The site has not confirmed the last write, so readers may see it."
    return "Readers cannot see it."


def waiting_faults(site: Site | None = None) -> dict[str, Any]:
    """List the first faults on live pages that the repair queue does not hold."""
    found = findings.on_waiting_jobs().filter(**({"page__site": site} if site else {}))
    first = list(found.select_related("job", "page").defer("page__source")[:MOST_FAULTS])
    more = found.count() - MOST_FAULTS if len(first) == MOST_FAULTS else 0
    return {"findings": first, "more": more}
