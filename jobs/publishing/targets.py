"""The pages that links and canonicals may point at: ours, and those of a site's inventory."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from django.db.models import QuerySet

from jobs.content.paths import BadPath, clean_path, path_key
from jobs.models import Page, Site, SitePost, Visibility
from jobs.publishing import reservations


@dataclass(frozen=True)
class Target:
    url: str
    title: str
    page_id: int | None = None
    """None for a post of the inventory."""


def indexable() -> QuerySet[Page]:
    """Return the pages that are published, and not about to be otherwise."""
    published = Page.objects.filter(visibility=Visibility.PUBLISHED, hide_at=None)
    return published.exclude(intent__leaving=True)


def public_posts() -> QuerySet[SitePost]:
    return SitePost.objects.filter(public=True)


def at_urls(urls: Collection[str]) -> dict[str, Target]:
    pages = indexable().filter(url__in=urls).values_list("url", "live_title", "id")
    found = {row[0]: Target(*row) for row in pages}
    if missing := set(urls) - set(found):
        posts = public_posts().filter(url__in=missing).values_list("url", "title")
        found |= {row[0]: Target(*row) for row in posts}
    return found


def path_on(base_url: str, address: str) -> str:
    """Return the path that an address names on this site, or "" if it names none."""
    if address.startswith((f"{base_url}/", "/")):
        with suppress(BadPath):
            return clean_path(address.removeprefix(base_url))
    return ""


def holder_of(site_id: int, path: str) -> Page | None:
    """Return the page that has a path, has reserved it or redirects from it."""
    held = reservations.held().filter(site=site_id, key=path_key(path)).select_related("page")
    reservation = held.first() if path else None
    return reservation.page if reservation else None


def at_address(site: Site, address: str) -> Page | SitePost | None:
    """Return the page or post that is at a URL or a path, or has moved from there."""
    url = address.partition("#")[0]
    if not url:
        return None
    path = "" if "?" in url else path_on(site.base_url, f"{url}/" if url == site.base_url else url)
    posts = public_posts().filter(site=site)
    return (
        site.pages.filter(url=url).first()
        or posts.filter(url=url).first()
        or holder_of(site.pk, path)
        or (posts.filter(path_key=path_key(path)).first() if path else None)
    )


def named(site_id: int, base_url: str, name: str) -> Target | None:
    """Find a target by its URL, its path or its key. A redirect is followed."""
    if direct := at_urls([base_url + name if name.startswith("/") else name]):
        return direct.popitem()[1]
    path = path_on(base_url, name)
    page = holder_of(site_id, path) or Page.objects.filter(site=site_id, key=name).first()
    post = public_posts().filter(site=site_id, path_key=path_key(path)).first() if path else None
    url = page.url if page else post.url if post else ""
    return at_urls([url]).get(url) if url else None
