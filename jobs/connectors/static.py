"""A site that is a folder of HTML files."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from django.conf import settings
from django.template.loader import render_to_string
from pydantic import AfterValidator

from jobs.publishing import files
from jobs.sdk import Connector, Document, Holding, Receipt, SiteOptions, StepError, connector

MARKER = re.compile(r'<meta name="mendery" content="([0-9a-f-]+) (\d+) (page|redirect)">')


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


@dataclass(frozen=True)
class Written:
    """A file that Mendery wrote."""

    page_id: str
    revision: int
    is_redirect: bool
    text: str


@connector
class StaticSite(Connector):
    kind = "static"
    options_class = StaticOptions
    remote = False
    options: StaticOptions

    def __init__(self, name: str, base_url: str, options: StaticOptions) -> None:
        super().__init__(name, base_url, options)
        self._folder = _under_home(options.folder)

    @property
    def folder(self) -> Path:
        return self._folder

    def file_for(self, path: str) -> Path:
        file = self.folder / path.lstrip("/")
        return file / "index.html" if path.endswith("/") else file

    def publish(self, document: Document, guard: Callable[[], None]) -> Receipt:
        """The page first and then its redirects, so that none points at nothing."""
        self._write(document.content.path, "site/page.html", document, guard)
        try:
            for path in self._unredirected(document):
                self._write(path, "site/redirect.html", document, guard)
        except StepError as error:
            error.uncertain = True  # The page itself is live.
            raise
        return Receipt()

    def look_up(self, document: Document) -> Holding:
        for path in (document.content.path, *document.former_paths):
            found = self._read(self.file_for(path))
            if not found or found.page_id != document.page_id or found.is_redirect:
                continue
            if found.revision != document.revision:
                return Holding(found.revision)
            if document.content.html in found.text:
                return Holding(found.revision, complete=not self._unredirected(document))
        return Holding(None)

    def check(self) -> None:
        existing = next(path for path in (self.folder, *self.folder.parents) if path.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
            raise StepError("misconfigured", f"Mendery cannot write to {self.folder}.")

    def _unredirected(self, document: Document) -> list[str]:
        """The former paths that hold an older page of ours, or redirect to an older place."""
        found = {path: self._read(self.file_for(path)) for path in document.former_paths}
        return [
            path
            for path, file in found.items()
            if file and file.page_id == document.page_id and file.revision != document.revision
        ]

    def _write(self, path: str, layout: str, document: Document, guard: Callable[[], None]) -> None:
        file = self.file_for(path)
        text = render_to_string(layout, {"document": document, "page": document.content})
        if not file.resolve().is_relative_to(self.folder):
            message = f"{path} is a link that leads out of the site's folder."
            raise StepError("cms_conflict", message, field="path")
        taken = f"The site's folder already has a file at {path} that Mendery did not write."
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with files.locked(file.parent):
                guard()
                if file.exists() and self._read(file) is None:
                    raise StepError("cms_conflict", taken, field="path", endpoint=str(file))
                files.replace(file, text)
        except (FileExistsError, NotADirectoryError) as error:
            if not self.folder.is_dir():
                raise StepError("misconfigured", f"{self.folder} is not a folder.") from error
            raise StepError("cms_conflict", taken, field="path", endpoint=str(file)) from error
        except OSError as error:
            # Only the sync after the rename can fail with the file in place; asking settles it.
            raise StepError.from_os_error(error, endpoint=str(file), uncertain=True) from error

    def _read(self, file: Path) -> Written | None:
        try:
            text = file.read_bytes().decode(errors="replace")
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None
        except OSError as error:
            raise StepError.from_os_error(error, endpoint=str(file)) from error
        marker = MARKER.search(text)
        return marker and Written(marker[1], int(marker[2]), marker[3] == "redirect", text)
