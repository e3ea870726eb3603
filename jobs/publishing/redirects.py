"""A site's old URLs, and where each leads now."""

from collections.abc import Iterator

from jobs.models import Reservation, Site
from jobs.models.page import LIVE
from jobs.pipelines.bound import connector_for
from jobs.publishing import reservations


def old_to_new(site: Site) -> Iterator[tuple[str, str]]:
    """Yield each old URL and its new one.

    Each leads straight to a live page, however often that has moved.
    """
    connector = connector_for(site.name, site.definition)
    former = reservations.held().filter(
        site=site, status=Reservation.Status.REDIRECTING, page__visibility__in=LIVE
    )
    for path, url, new in former.order_by("key").values_list("path", "url", "page__url"):
        if (old := url or connector.url_for(path)) != new:
            yield old, new
    leading_on = site.pages.filter(visibility__in=LIVE).exclude(redirect_to="")
    yield from leading_on.order_by("id").values_list("url", "redirect_to")
