"""Sitemaps for the sites whose files Mendery keeps: an index, and shards by page id."""

import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from xml.sax.saxutils import escape, unescape

from django.db.models import QuerySet

from jobs.engine.passes import for_each
from jobs.models import Page, Site, SitemapChange, Visibility
from jobs.pipelines.bound import connector_for
from jobs.publishing import files
from jobs.sdk import Connector, StepError

# Far below the limits of 50,000 URLs and 50 MB, and quick to rebuild for one changed page.
PAGES_PER_SHARD = 10_000
INDEX = "sitemap.xml"
CHANGES_PER_REBUILD = 5_000


def shard_of(page: Page) -> int:
    return int(page.pk) // PAGES_PER_SHARD + 1


def mark_changed(page: Page) -> None:
    SitemapChange.objects.create(site_id=page.site_id, shard=shard_of(page))


def listed(site_id: int) -> QuerySet[Page]:
    published = Page.objects.filter(site=site_id, visibility=Visibility.PUBLISHED)
    return published.exclude(intent__leaving=True)


def rebuild_changed() -> int:
    """The scheduler's pass."""
    changed = SitemapChange.objects.values_list("site", "shard").distinct()
    return for_each(list(changed), _rebuild_unless_busy)


def _rebuild_unless_busy(changed: tuple[int, int]) -> bool:
    site = Site.objects.get(pk=changed[0])
    try:
        rebuild(site.pk, connector_for(site.name, site.definition), changed[1], patience=0)
    except StepError as error:
        if error.code == "lock_contention":
            return False
        raise
    return True


def rebuild(
    site_id: int, site: Connector, shard: int, patience: float = files.LOCK_PATIENCE_SECONDS
) -> None:
    changes = SitemapChange.objects.filter(site=site_id, shard=shard)
    seen = list(changes.values_list("id", flat=True)[:CHANGES_PER_REBUILD])
    if site.folder is not None:
        try:
            site.folder.mkdir(parents=True, exist_ok=True)
            # The pages are read under the lock, so an older reading never lands on a newer one.
            with files.locked(site.folder, patience):
                _write(site.folder, site, shard, _entries(site_id, shard))
        except OSError as error:
            raise StepError.from_os_error(error, endpoint=str(site.folder)) from error
    SitemapChange.objects.filter(pk__in=seen).delete()


def urls_on_disk(folder: Path) -> list[str]:
    texts = (shard.read_text(encoding="utf-8") for shard in _shards(folder))
    return [unescape(url) for text in texts for url in re.findall("<loc>(.*?)</loc>", text)]


def _entries(site_id: int, shard: int) -> list[tuple[str, datetime | None]]:
    ids = ((shard - 1) * PAGES_PER_SHARD, shard * PAGES_PER_SHARD - 1)
    return list(
        listed(site_id).filter(pk__range=ids).order_by("id").values_list("url", "modified_at")
    )


def _write(
    folder: Path, site: Connector, shard: int, entries: list[tuple[str, datetime | None]]
) -> None:
    """The index never names a file that is missing, and no file is empty, which is invalid."""
    path = folder / f"sitemap-{shard}.xml"
    if entries:
        files.replace(path, _xml("urlset", "url", entries))
    shards = [each for each in _shards(folder) if entries or each != path]
    if shards:
        named = [(site.url_for(f"/{each.name}"), None) for each in shards]
        files.replace(folder / INDEX, _xml("sitemapindex", "sitemap", named))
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
