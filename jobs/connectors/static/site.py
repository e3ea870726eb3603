import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from django.conf import settings
from django.template.loader import render_to_string
from pydantic import AfterValidator, Field

from jobs import files
from jobs.connectors.static import index, layout, written
from jobs.connectors.visiting import visit
from jobs.content import markup, rendering
from jobs.pipelines.commands import COMMANDS
from jobs.sdk import (
    Connector,
    Content,
    Document,
    Holding,
    Note,
    Problem,
    Receipt,
    Shown,
    SiteOptions,
    StepError,
    connector,
)
from jobs.values import digest

NO_REDIRECT = "Its old address {} does not redirect: the file there has no mark of Mendery's."
SECONDS_PER_VISIT = 20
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
    deploy: str = ""
    read_back: bool = False
    settle_seconds: Annotated[float, Field(ge=0, le=3600)] = 120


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

    @property
    def deploy(self) -> str:
        return self.options.deploy

    @property
    def is_visited(self) -> bool:
        return self.options.read_back

    @property
    def settle_seconds(self) -> float:
        return self.options.settle_seconds if self.is_visited else 0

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
        for path in (each for each in page.aliases if each in document.former_paths):
            file = self.file_for(path)
            if self._is_taken(file, document) and document.is_held(document.page_id, file):
                raise self._taken(path, "aliases")
        for path in page.images:
            with self._place(path, guard) as file:
                if not file.exists():
                    files.replace(file, document.read_image(path).data)
        html = self._html(page, f"{document.page_id} {document.revision} page")
        with self._place(page.path, guard) as file:
            if self._is_taken(file, document):
                raise self._taken(page.path, "path")
            files.replace(file, html)
        try:
            self._redirect(document, guard)
        except StepError as error:
            error.uncertain = True  # The page itself is live.
            raise
        foreign = (p for p in document.former_paths if written.is_foreign(self.file_for(p)))
        return Receipt(warnings=tuple(NO_REDIRECT.format(path) for path in foreign))

    def look_up(self, document: Document) -> Holding:
        page = document.content
        ours = self._files_of(document, (page.path, *document.former_paths))
        pages = [each for each in ours.values() if each.kind == "page"]
        for found in pages:
            if found.revision != document.revision:
                return Holding(found.revision)
            if page.html in found.text:
                has_images = all(self.file_for(path).exists() for path in page.images)
                complete = has_images and not self._unredirected(document)
                marked = {written.MARK: f"{document.page_id} {document.revision} page"}
                return Holding(found.revision, complete=complete, head=marked)
        if pages or self._unmarked_copy(document):
            return Holding(None, altered=True)
        return Holding(document.revision if page.withdrawn else None)

    def read_back(self, url: str, path: str) -> Shown:
        if (shown := visit(self, self.url_for(path), SECONDS_PER_VISIT)) is None:
            return self._from_folder(path)
        # For a missing file, some hosts answer with a listing or the home page.
        mark = written.mark_in(shown.html)
        is_a_stand_in = shown.status == 200 and not (mark and mark.kind == "page")
        return Shown(404, "") if is_a_stand_in and not self.file_for(path).exists() else shown

    def _from_folder(self, path: str) -> Shown:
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
        if self.deploy and self.deploy not in COMMANDS:
            raise StepError("misconfigured", f"The commands file has no command “{self.deploy}”.")

    def examine(self) -> Iterator[Note]:
        self.check()
        yield Note(f"Mendery can write to {self.folder}.")
        if shown := visit(self, self.url_for("/"), SECONDS_PER_VISIT):
            yield Note(f"{self.base_url} answers with HTTP {shown.status}.", shown.status != 200)
        elif not self.deploy:
            yield Note(f"Readers get the pages once that is served at {self.base_url}.", True)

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

    def _files_of(self, document: Document, paths: Sequence[str]) -> dict[str, written.Written]:
        found = {path: written.read(self.file_for(path)) for path in paths}
        return {
            path: file for path, file in found.items() if file and file.page_id == document.page_id
        }

    def _is_taken(self, file: Path, document: Document) -> bool:
        """Say whether a file is not Mendery's, or is one that another page still holds.

        Reservations keep paths apart, but only the file system knows which names are one file.
        """
        if (found := written.read(file)) is None:
            return file.exists()
        others = found.kind != "index" and found.page_id != document.page_id
        return others and document.is_held(found.page_id, file)

    def _unmarked_copy(self, document: Document) -> str:
        """Return a path at which readers may get the page from a file with no mark, or ""."""
        page = document.content
        for path in (page.path, *document.former_paths):
            file = self.file_for(path)
            if file.is_file() and written.is_foreign(file):
                text = rendering.without_additions(page.html)
                if path == page.path or markup.shows_text(self._from_folder(path).html, text):
                    return path
        return ""

    def _unredirected(self, document: Document) -> list[str]:
        """Return the former paths that do not lead to this revision yet, and are ours to write."""
        ours = self._files_of(document, document.former_paths)
        done = {path for path, file in ours.items() if file.revision == document.revision}
        left = (path for path in document.former_paths if path not in done)
        return [path for path in left if not self._is_taken(self.file_for(path), document)]

    def _redirect(self, document: Document, guard: Guard) -> None:
        """Lead the page's former paths to it, and clear those that it has given up."""
        for path in self._unredirected(document):
            known = {"document": document, "page": document.content}
            with self._place(path, guard) as file:
                if not self._is_taken(file, document):
                    files.replace(file, render_to_string("site/redirect.html", known))
        self._remove_older(document, document.left_paths, guard)

    def _remove(self, document: Document, guard: Guard) -> None:
        """Remove the page's files, the redirects first, so that a page that is gone has none."""
        paths = (*document.left_paths, *document.former_paths, document.content.path)
        self._remove_older(document, paths, guard)
        if path := self._unmarked_copy(document):
            message = f"The file at {path} has no mark of Mendery's. Delete it, or move it away."
            raise StepError("cms_conflict", message, endpoint=str(self.file_for(path)))

    def _remove_older(self, document: Document, paths: Sequence[str], guard: Guard) -> None:
        """Remove what the page's other revisions left at these paths.

        A file of this revision is one that was just written, under another of its names.
        """
        for path in self._files_of(document, paths):
            with self._place(path, guard) as file:
                found = self._files_of(document, [path]).get(path)  # Again, now that it is locked.
                if found and found.revision != document.revision:
                    files.remove(file)
                    if self.deploy and file.parent != self.folder:
                        with suppress(OSError):  # A host would list it, or refuse it, if it stayed.
                            file.parent.rmdir()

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
        whose = (
            "is another page's" if written.read(self.file_for(path)) else "Mendery did not write"
        )
        message = f"The site's folder already has a file at {path} that {whose}."
        return StepError("cms_conflict", message, field=field, endpoint=str(self.file_for(path)))
