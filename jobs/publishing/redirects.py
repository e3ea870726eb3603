"""A site's old URLs, and where each leads now."""

from collections.abc import Iterator

from django.db.models import F, Q

from jobs.models import Reservation, Site
from jobs.models.page import LIVE
from jobs.pipelines.bound import connector_for
from jobs.publishing import reservations


def old_to_new(site: Site) -> Iterator[tuple[str, str]]:
    """Yield each old URL and its new one.

    Each leads straight to a live page, however often that has moved.
    """
    connector = connector_for(site.name, site.definition)
    redirecting = Q(status=Reservation.Status.REDIRECTING) | ~Q(spellings={})
    former = reservations.held().filter(redirecting, site=site, page__visibility__in=LIVE)
    places = former.annotate(now_path=F("page__path"), now_url=F("page__url"))
    for each in places.order_by("key").iterator():
        for path, url in reservations.old_addresses([each], each.now_path).items():
            if (old := url or connector.url_for(path)) != each.now_url:
                yield old, each.now_url
    leading_on = site.pages.filter(visibility__in=LIVE).exclude(redirect_to="")
    yield from leading_on.order_by("id").values_list("url", "redirect_to")
