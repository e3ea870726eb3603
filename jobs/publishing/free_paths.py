"""Finds a path that is free, near one that is taken."""

from collections.abc import Iterator
from itertools import count, islice

from jobs.content.paths import BadPath, clean_path, path_key, slug
from jobs.models import Page, SitePost
from jobs.models.blob import unpack
from jobs.pipelines.bound import current
from jobs.publishing import reservations
from jobs.values import as_text

LONGEST_HINT = 40
MOST_TRIED = 200


def what_sets_apart(page: Page, other: Page) -> str:
    """Return a short value of `page` that `other` lacks, and its own title does not show."""
    ours, theirs = unpack(page.source, other.source)
    required = current(page.pipeline).definition.required
    values = (as_text(ours.get(name)) for name in required if ours.get(name) != theirs.get(name))
    return next(
        (text for text in values if 0 < len(text) <= LONGEST_HINT and text not in page.title), ""
    )


def free_path(page: Page, taken: str, other: Page | None) -> str:
    """Find a free path near `taken`, named after what sets the page apart if possible."""
    candidates = list(_candidates(taken, slug(what_sets_apart(page, other)) if other else ""))
    keys = [path_key(path) for path in candidates]
    held = reservations.held().filter(site=page.site_id, key__in=keys).exclude(page=page)
    used = set(held.values_list("key", flat=True))
    posts = SitePost.objects.filter(site=page.site_id, path_key__in=keys)
    used |= set(posts.values_list("path_key", flat=True))
    return next((path for path in candidates if path_key(path) not in used), "")


def _candidates(taken: str, hint: str) -> Iterator[str]:
    stem, ending = (
        (taken.removesuffix(".html"), ".html") if taken.endswith(".html") else (taken[:-1], "/")
    )
    for suffix in filter(None, [hint, *map(str, islice(count(2), MOST_TRIED))]):
        try:
            yield clean_path(f"{stem or '/home'}-{suffix}{ending}")
        except BadPath:
            continue
