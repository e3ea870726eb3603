"""Addresses on a site whose files Mendery keeps. They are read from its folder."""

import mimetypes
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from jobs.sdk import Connector, StepError
from jobs.web.download import Download, too_large


def is_in_folder(site: Connector, url: str) -> bool:
    return site.folder is not None and site.holds(url)


def file_at(folder: Path, path: str) -> Path | None:
    """Return the file that a web server would answer with, if there is one."""
    if not any(part.startswith(".") for part in path.split("/")):
        with suppress(OSError, ValueError):  # Too long a name, or a NUL in it.
            found = folder / path.lstrip("/")
            found = (found / "index.html" if found.is_dir() else found).resolve()
            if found.is_relative_to(folder) and found.is_file():
                return found
    return None


def file_for(site: Connector, url: str) -> Path | None:
    assert site.folder
    path = urlsplit(url).path.removeprefix(urlsplit(site.base_url).path)
    return file_at(site.folder, unquote(path))


def read(site: Connector, url: str, most_bytes: int) -> Download:
    file = file_for(site, url)
    if file is None:
        raise StepError("source_gone", f"{url} is not a page of {site.name}.")
    if file.stat().st_size > most_bytes:
        raise too_large(url, most_bytes)
    return Download(file.read_bytes(), mimetypes.guess_type(file)[0] or "application/octet-stream")
