import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from django.conf import settings
from django.template.loader import render_to_string
from pydantic import AfterValidator, Field

from jobs import files
from jobs.connectors.static import index, layout, written
from jobs.content import markup
from jobs.sdk import (
    Connector,
    Content,
    Document,
    Holding,
    Problem,
    Receipt,
    Shown,
    SiteOptions,
    StepError,
    connector,
)
from jobs.values import digest

Guard = Callable[[], None]
Layout = Annotated[str, AfterValidator(layout.checked)]


def _under_home(folder: str) -> Path:
    home: Path = settings.MENDERY_HOME
    return (home / Path(folder).expanduser()).resolve()


def _safe_folder(folder: str) -> str:
    path, private = _under_home(folder), settings.MENDERY_PRIVATE
    if private.is_relative_to(path) or path.is_relative_to(private):
        raise ValueError("must be a folder of its own: this one would publish Mendery's database")
    if not Path(folder).expanduser().is_absolute() and ".." in Path(folder).parts:
        raise ValueError("must be inside MENDERY_HOME, or be an absolute path")
    return folder


class StaticOptions(SiteOptions):
    folder: Annotated[str, AfterValidator(_safe_folder)]
    title: Annotated[str, Field(max_length=200)] = ""
    language: Annotated[str, Field(max_length=35)] = "en"
    layout: Layout = ""
    index: bool = True


@connector
class StaticSite(Connector):
    kind = "static"
    options_class = StaticOptions
    remote = False
    options: StaticOptions

    def __init__(self, name: str, base_url: str, options: StaticOptions) -> None:
        super().__init__(name, base_url, options)
        self._folder = _under_home(options.folder)
        self._about = {"title": options.title or urlsplit(base_url).netloc, "url": f"{base_url}/"}

    @property
    def folder(self) -> Path:
        return self._folder

    @cached_property
    def layout_version(self) -> str:
        return digest([self.options.layout, self.options.title])[:16]

    def file_for(self, path: str) -> Path:
        file = self.folder / path.lstrip("/")
        return file / "index.html" if path.endswith("/") else file

    def objections(self, content: Content) -> list[Problem]:
        faults = markup.head_faults(self._html(content, "0 0 page"), content)
        return [Problem("broken_layout", fault) for fault in faults]

    def publish(self, document: Document, guard: Guard) -> Receipt:
        """Write the images, then the page, then its redirects, so nothing points at nothing."""
        page = document.content
        if page.withdrawn:
            self._remove(document, guard)
            return Receipt()
        for path in page.aliases:
            if written.is_foreign(self.file_for(path)):
                raise self._taken(path, "aliases")
        for path in page.images:
            with self._place(path, guard) as file:
                if not file.exists():
                    files.replace(file, document.read_image(path).data)
        self._write(
            page.path, self._html(page, f"{document.page_id} {document.revision} page"), guard
        )
        try:
            for path in self._unredirected(document):
                text = render_to_string("site/redirect.html", {"document": document, "page": page})
                self._write(path, text, guard)
        except StepError as error:
            error.uncertain = True  # The page itself is live.
            raise
        return Receipt()

    def look_up(self, document: Document) -> Holding:
        ours = self._files_of(document)
        for found in (each for each in ours.values() if each.kind == "page"):
            if found.revision != document.revision:
                return Holding(found.revision)
            if document.content.html in found.text:
                has_images = all(self.file_for(path).exists() for path in document.content.images)
                complete = has_images and not self._unredirected(document)
                return Holding(found.revision, complete=complete)
        return Holding(document.revision if document.content.withdrawn else None)

    def read_back(self, url: str, path: str) -> Shown:
        file = self.file_for(path)
        if file.is_file() and written.is_foreign(file):
            return Shown(200, file.read_text("utf-8", "replace"))
        found = written.read(file)
        return Shown(200, found.text) if found and found.kind == "page" else Shown(404, "")

    def survey(self) -> Mapping[str, Sequence[str]]:
        paths = defaultdict(list)
        for file in sorted(self.folder.rglob("*.html")):
            if (found := written.read(file)) and found.kind != "index":
                path = f"/{file.relative_to(self.folder).as_posix()}"
                paths[found.page_id].append(re.sub(r"(?<=/)index\.html$", "", path))
        return dict(paths)

    def write_index(self, pages: Mapping[int, Sequence[tuple[str, str]]]) -> set[int]:
        index.write_robots(self.folder, self.base_url)
        lists = pages if self.options.index else dict.fromkeys(pages, ())
        return index.write_lists(self.folder, self.base_url, lists, self._list_page)

    def check(self) -> None:
        existing = next(path for path in (self.folder, *self.folder.parents) if path.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
            raise StepError("misconfigured", f"Mendery cannot write to {self.folder}.")

    def _html(self, page: Content, marker: str) -> str:
        return layout.page_html(self.options.layout or layout.default(), page, marker, self._about)

    def _list_page(self, path: str, number: int, html: str) -> str:
        """Render a list.

        Only the home page is for search engines; they follow the others' links.
        """
        url, title = self.url_for(path), self._about["title"]
        if number > 1:
            title += f" ({number})"
        robots = "index, follow" if path == "/" else "noindex, follow"
        page = Content(path, url, title, "", url, robots, self.options.language, html)
        return self._html(page, written.INDEX_MARKER)

    def _files_of(self, document: Document) -> dict[str, written.Written]:
        paths = (document.content.path, *document.former_paths)
        found = {path: written.read(self.file_for(path)) for path in paths}
        return {
            path: file for path, file in found.items() if file and file.page_id == document.page_id
        }

    def _unredirected(self, document: Document) -> list[str]:
        """Return the former paths that do not lead to this revision yet, and are ours to write."""
        done = {
            p for p, file in self._files_of(document).items() if file.revision == document.revision
        }
        left = (path for path in document.former_paths if path not in done)
        return [path for path in left if not written.is_foreign(self.file_for(path))]

    def _remove(self, document: Document, guard: Guard) -> None:
        """Remove the page's files, the redirects first, so that a page that is gone has none."""
        for path in reversed(self._files_of(document)):
            with self._place(path, guard) as file:
                files.remove(file)

    def _write(self, path: str, text: str, guard: Guard) -> None:
        with self._place(path, guard) as file:
            if written.is_foreign(file):
                raise self._taken(path, "path")
            files.replace(file, text)

    @contextmanager
    def _place(self, path: str, guard: Guard) -> Iterator[Path]:
        """Yield the file for a path, inside the folder, locked, and still ours to write."""
        file = self.file_for(path)
        if not all(each.resolve().is_relative_to(self.folder) for each in (file, file.parent)):
            message = f"{path} is a link that leads out of the site's folder."
            raise StepError("cms_conflict", message, field="path")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with files.locked(file.parent):
                guard()
                yield file
        except (FileExistsError, NotADirectoryError) as error:
            if not self.folder.is_dir():
                raise StepError("misconfigured", f"{self.folder} is not a folder.") from error
            raise self._taken(path, "path") from error
        except OSError as error:
            # Only the sync after the rename can fail with the file in place; asking settles it.
            raise StepError.from_os_error(error, endpoint=str(file), uncertain=True) from error

    def _taken(self, path: str, field: str) -> StepError:
        message = f"The site's folder already has a file at {path} that Mendery did not write."
        return StepError("cms_conflict", message, field=field, endpoint=str(self.file_for(path)))
