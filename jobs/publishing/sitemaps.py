"""Sitemaps for the sites whose files Mendery keeps: an index, and shards by the pages' places."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from xml.sax.saxutils import escape, unescape

from django.db.models import Max, QuerySet

from jobs import files
from jobs.accounts.actors import SYSTEM
from jobs.engine.periodic import for_each
from jobs.models import Action, Event, Page, Site, SitemapChange, SiteStatus, sets
from jobs.pipelines.bound import connector_for
from jobs.publishing import targets
from jobs.sdk import Connector, StepError

# Far below the limits of 50,000 URLs and 50 MB, and quick to rebuild for one changed page.
PAGES_PER_SHARD = 10_000
PAGES_PER_LIST = 100  # Of the index for readers. A shard holds a whole number of them.
INDEX = "sitemap.xml"
CHANGES_PER_REBUILD = 5_000


def shard_of(page: Page) -> int:
    return page.place // PAGES_PER_SHARD + 1


def mark_changed(page: Page) -> None:
    sets.add(SitemapChange(site_id=page.site_id, shard=shard_of(page)))


def mark_all_changed(site: Site) -> None:
    last = site.pages.aggregate(last=Max("place"))["last"]
    shards = range(0 if last is None else last // PAGES_PER_SHARD + 1)
    SitemapChange.objects.bulk_create(SitemapChange(site=site, shard=n + 1) for n in shards)


def listed(site_id: int) -> QuerySet[Page]:
    return targets.indexable().filter(site=site_id)


def rebuild_changed() -> int:
    """Rebuild the changed shards. After a restore it waits to know which pages are still live."""
    changed = SitemapChange.objects.filter(site__status__compare_from=None)
    changed_shards = changed.values_list("site", "shard").distinct()
    return for_each(list(changed_shards), _rebuild_unless_busy)


def _rebuild_unless_busy(changed: tuple[int, int]) -> bool:
    site = Site.objects.get(pk=changed[0])
    try:
        rebuild(site.pk, connector_for(site.name, site.definition), changed[1], patience=0)
    except StepError as error:
        if error.code != "lock_contention":
            _note_error(site, str(error))
        return False
    if not SitemapChange.objects.filter(site=site).exists():
        _note_error(site, "")
    return True


def _note_error(site: Site, message: str) -> None:
    """Store a site's sitemap error, or clear it.

    It shows on every screen, and in the audit log once.
    """
    status = SiteStatus.objects.filter(site=site).exclude(sitemap_error=message)
    if status.exists() and status.update(sitemap_error=message) and message:
        subject = f"site {site}"
        Event.log(Action.SITEMAP_FAILED, SYSTEM, subject=subject, reason=message, automatic=False)


def rebuild(site_id: int, site: Connector, shard: int, patience: float) -> None:
    changes = SitemapChange.objects.filter(site=site_id, shard=shard)
    seen = list(changes.values_list("id", flat=True)[:CHANGES_PER_REBUILD])
    if site.folder is not None:
        with _locked(site.folder, patience):
            _rewrite(site_id, site, site.folder, shard)
    if site.deploy:
        SiteStatus.want_deploy(site_id)
    SitemapChange.objects.filter(pk__in=seen).delete()


def take_out(page: Page, site: Connector) -> None:
    """Take a page that is leaving out of the sitemap, and return only once it is out."""
    if site.folder is not None:
        with _locked(site.folder, files.LOCK_PATIENCE_SECONDS):
            shard = site.folder / f"sitemap-{shard_of(page)}.xml"
            if shard.exists() and f"<loc>{escape(page.url)}</loc>" in shard.read_text("utf-8"):
                _rewrite(page.site_id, site, site.folder, shard_of(page))


@contextmanager
def _locked(folder: Path, patience: float) -> Iterator[None]:
    """Lock the site's folder.

    The pages are read under the lock, so an older reading never lands on a newer one.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with files.locked(folder, patience):
            yield
    except OSError as error:
        raise StepError.from_os_error(error, endpoint=str(folder)) from error


def _rewrite(site_id: int, site: Connector, folder: Path, shard: int) -> None:
    first, last = (shard - 1) * PAGES_PER_SHARD, shard * PAGES_PER_SHARD - 1
    pages = listed(site_id).filter(place__range=(first, last)).order_by("place")
    rows = list(pages.values_list("place", "url", "live_title", "modified_at"))
    _write(folder, site, shard, [(url, modified_at) for _, url, _, modified_at in rows])

    numbers = range(first // PAGES_PER_LIST + 1, last // PAGES_PER_LIST + 2)
    lists: dict[int, list[tuple[str, str]]] = {number: [] for number in numbers}
    for place, url, title, _ in rows:
        lists[place // PAGES_PER_LIST + 1].append((url, title))
    for number in site.write_index(lists):
        neighbour = (number - 1) * PAGES_PER_LIST // PAGES_PER_SHARD + 1
        SitemapChange.objects.create(site_id=site_id, shard=neighbour)


def urls_on_disk(folder: Path) -> list[str]:
    texts = (shard.read_text(encoding="utf-8") for shard in _shards(folder))
    return [unescape(url) for text in texts for url in re.findall("<loc>(.*?)</loc>", text)]


def _write(
    folder: Path, site: Connector, shard: int, entries: list[tuple[str, datetime | None]]
) -> None:
    """Write a shard and the index.

    The index never names a file that is missing, and no file is empty, which is invalid.
    """
    path = folder / f"sitemap-{shard}.xml"
    if entries:
        files.update(path, _xml("urlset", "url", entries))
    shards = [each for each in _shards(folder) if entries or each != path]
    if shards:
        named = [(site.url_for(f"/{each.name}"), None) for each in shards]
        files.update(folder / INDEX, _xml("sitemapindex", "sitemap", named))
    else:
        (folder / INDEX).unlink(missing_ok=True)
    if not entries:
        path.unlink(missing_ok=True)


def _shards(folder: Path) -> list[Path]:
    found = folder.glob("sitemap-*.xml")
    return sorted(path for path in found if re.fullmatch(r"sitemap-\d+", path.stem))


def _xml(root: str, item: str, entries: Iterable[tuple[str, datetime | None]]) -> str:
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">',
    ]
    for url, modified_at in entries:
        lastmod = f"<lastmod>{modified_at:%Y-%m-%dT%H:%M:%SZ}</lastmod>" if modified_at else ""
        lines.append(f"<{item}><loc>{escape(url)}</loc>{lastmod}</{item}>")
    return "\n".join([*lines, f"</{root}>\n"])
