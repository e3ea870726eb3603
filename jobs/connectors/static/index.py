"""The files that belong to no page: the numbered lists of pages, the home page and robots.txt.

Call these with the site's folder locked.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from django.utils.html import format_html, format_html_join

from jobs import files
from jobs.connectors.static import written

Entries = Sequence[tuple[str, str]]
Renderer = Callable[[str, int, str], str]
"""From a list's path, its number for readers and its HTML, to a whole page."""

ROBOTS_MARK = "# Written by Mendery. Remove this line to keep your own changes."


def write_lists(
    folder: Path, base_url: str, lists: Mapping[int, Entries], render: Renderer
) -> set[int]:
    """Write the lists, and return the numbers of those on either side whose links are now stale."""
    # A file that is not ours takes no part, but only those to be rewritten are worth reading.
    before = _numbers_on_disk(folder)
    foreign = {n for n in before & set(lists) if not _is_ours(folder / f"index-{n}.html")}
    before, lists = before - foreign, {n: () if n in foreign else lists[n] for n in lists}
    after = sorted((before - set(lists)) | {number for number in lists if lists[number]})
    links = [None, *(f"{base_url}/index-{number}.html" for number in after), None]
    for position, number in enumerate(after):
        if number in lists:
            html = _list_html(lists[number], links[position], links[position + 2])
            _put(folder / f"index-{number}.html", render(f"/index-{number}.html", number, html))
            if position == 0:
                _put(folder / "index.html", render("/", 1, html))
    for number in before - set(after):
        (folder / f"index-{number}.html").unlink()
    if not after and _is_ours(folder / "index.html"):
        (folder / "index.html").unlink()

    earlier = [number for number in after if number < min(lists)]
    later = [number for number in after if number > max(lists)]
    if before != set(after):
        return {*earlier[-1:], *later[:1]}
    # The home page was a page of its own until now.
    return set(earlier[:1]) if not (folder / "index.html").exists() else set()


def write_robots(folder: Path, base_url: str) -> None:
    file, lines = folder / "robots.txt", [ROBOTS_MARK, "User-agent: *", "Allow: /"]
    if (folder / "sitemap.xml").exists():
        lines += ["", f"Sitemap: {base_url}/sitemap.xml"]
    if not file.exists() or file.read_bytes().startswith(ROBOTS_MARK.encode()):
        files.update(file, "\n".join([*lines, ""]))


def _numbers_on_disk(folder: Path) -> set[int]:
    names = (re.fullmatch(r"index-([1-9]\d*)", file.stem) for file in folder.glob("index-*.html"))
    return {int(name[1]) for name in names if name}


def _is_ours(file: Path) -> bool:
    found = written.read(file)
    return found is not None and found.kind == "index"


def _put(file: Path, text: str) -> None:
    if not file.exists() or _is_ours(file):
        files.update(file, text)


def _list_html(entries: Entries, previous: str | None, following: str | None) -> str:
    items = format_html_join("\n", '<li><a href="{}">{}</a></li>', entries)
    ways = [(previous, "prev", "Previous"), (following, "next", "Next")]
    links = format_html_join(" ", '<a href="{}" rel="{}">{}</a>', (way for way in ways if way[0]))
    paging = format_html('<nav class="paging">{}</nav>', links) if links else ""
    return format_html("<ul>\n{}\n</ul>\n{}", items, paging)
