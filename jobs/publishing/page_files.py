"""Which files of a site's folder are a page's, by our records."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from jobs.models import Page
from jobs.models.blob import unpack
from jobs.pipelines.bound import connector_for
from jobs.publishing import reservations
from jobs.web.own import file_at


def is_held(page_id: str, file: Path) -> bool:
    """Say whether the page with this UUID holds a path that leads to this file."""
    try:
        page = Page.objects.select_related("site").get(uuid=UUID(page_id))
    except (ValueError, Page.DoesNotExist):
        return False
    folder = connector_for(page.site.name, page.site.definition).folder
    return folder is not None and any_leads_to(folder, held_paths(page), file)


def held_paths(page: Page) -> list[str]:
    return [path for each in reservations.held_by(page.pk) for path in each.addresses]


def rendered_paths(page: Page) -> list[str]:
    """Return every path and alias that a revision of the page has had."""
    contents = page.revisions.order_by("number").values_list("content", flat=True)
    places = unpack(*({name: each[name] for name in ("path", "aliases")} for each in contents))
    lists = ([each["path"], *each["aliases"]] for each in places)
    return list(dict.fromkeys(path for paths in lists for path in paths if path.startswith("/")))


def any_leads_to(folder: Path, paths: Iterable[str], file: Path) -> bool:
    """Say whether one of the paths is a name of the file, as the file system sees it."""
    for found in filter(None, (file_at(folder, path) for path in paths)):
        with suppress(OSError):
            if found.samefile(file):
                return True
    return False
