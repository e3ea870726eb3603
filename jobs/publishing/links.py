"""Records the related links that live pages show, and marks those whose target may have gone."""

from collections.abc import Collection, Sequence

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from jobs.models import Page, PageLink, Site, Visibility, sets
from jobs.models.page import LIVE
from jobs.publishing import targets

INHERITED = Q(due_at=None, error__gt="")
"""Matches the links that an upgrade found dead. They wait for a person, or a change of target."""


def record(page: Page, urls: Sequence[str]) -> None:
    """Store the links of a write that the site has confirmed. Lock the page first.

    Call it while the page still has its former live revision.
    """
    shown = sets.of_page(page.pk, PageLink, _of_pages) if page.live_revision else []
    if before := {each.url: each.target_id for each in shown}:
        page.links.all().delete()
    if urls:
        found, rows = targets.at_urls(urls), []
        for url in urls:
            there = found[url].page_id if url in found else None
            sound = url in found and before.get(url) in (None, there)
            due_at, target = None if sound else timezone.now(), before.get(url) or there
            rows.append(PageLink(page=page, url=url, target_id=target, due_at=due_at))
        PageLink.objects.bulk_create(rows)


def _of_pages(pages: Collection[int]) -> QuerySet[PageLink]:
    return PageLink.objects.filter(page__in=pages)


def doubt_those_to(page: Page) -> None:
    """Have the links to a page looked at, since it has moved or is no longer indexable."""
    _doubt(PageLink.objects.filter(Q(target=page) | Q(target=None, url=page.url)))


def doubt_those_to_posts(site_id: int) -> None:
    """Have the links to a site's posts looked at, since its inventory has been read again."""
    _doubt(dead().filter(~INHERITED, target=None, page__site=site_id))


def _doubt(links: QuerySet[PageLink]) -> None:
    """Make links due, in the caller's transaction.

    One that is locked is being stored afresh. Waiting for it could deadlock two pages that link
    to each other.
    """
    free = links.select_for_update(skip_locked=True, of=("self",)).values("id")
    PageLink.objects.filter(pk__in=free).update(due_at=timezone.now())


def dead() -> QuerySet[PageLink]:
    """Return the links of live pages that no longer lead to the indexable page that they meant."""
    published = Page.objects.filter(url=OuterRef("url"), visibility=Visibility.PUBLISHED)
    something_there = Exists(published) | Exists(targets.public_posts().filter(url=OuterRef("url")))
    sound = Q(target__url=F("url"), target__visibility=Visibility.PUBLISHED)
    return PageLink.objects.exclude(sound | Q(something_there, target=None))


def to_mend(site: Site) -> QuerySet[PageLink]:
    return dead().filter(due_at__isnull=False, page__site=site, page__visibility__in=LIVE)


def inherited(site: Site) -> QuerySet[PageLink]:
    return dead().filter(INHERITED, page__site=site, page__visibility__in=LIVE)


def pages_with_inherited(site: Site) -> QuerySet[Page]:
    return Page.objects.filter(pk__in=inherited(site).values("page")).order_by("id")


def corrections(page: Page) -> dict[str, str]:
    """Return where each of a page's links must lead instead, or "" if it must go."""
    links = dict(page.links.values_list("url", "target"))
    now = dict(targets.indexable().filter(pk__in=links.values()).values_list("id", "url"))
    posts = targets.at_urls([url for url, target in links.items() if target is None])
    leads = {url: url if url in posts else now.get(target, "") for url, target in links.items()}
    return {url: new for url, new in leads.items() if new != url}
