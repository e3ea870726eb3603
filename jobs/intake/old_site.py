"""Where a folder's files stood on the site that they come from, and how they name each other."""

import posixpath
from collections.abc import Iterator
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser

from jobs.content import details, markdown
from jobs.content.paths import given_path, path_of_place
from jobs.values import Fields, as_text, is_blank, is_web_address

REDIRECT_FIELDS = ("redirect_to", "redirect")


def redirect_of(fields: Fields) -> str:
    """Return where a file leads, if it is a stub with no text of its own."""
    values = (fields.get(name) for name in REDIRECT_FIELDS if is_blank(fields.get("body")))
    target = next((as_text(v[0] if isinstance(v, list) else v) for v in values if v), "")
    return target if is_web_address(target) or target.startswith("/") else ""


class OldSite:
    def __init__(self, prefix: str) -> None:
        self.prefix = "/" + prefix.strip("/")
        self.files: set[str] = set()
        self.by_address: dict[str, str] = {}
        self.by_stem: dict[str, str | None] = {}
        self.stubs: dict[str, tuple[str, str]] = {}

    def address_of(self, name: str, fields: Fields) -> str:
        place = path_of_place(name, as_text(fields.get("slug")))
        return given_path(fields) or self.prefix.rstrip("/") + place

    def add(self, name: str, fields: Fields) -> None:
        self.files.add(name)
        stem = PurePosixPath(name).stem
        self.by_stem[stem] = None if stem in self.by_stem else name
        for address in (self.address_of(name, fields), *details.many("aliases", fields)):
            self.by_address.setdefault(_plain(address), name)
        if target := redirect_of(fields):
            self.stubs[name] = self.address_of(name, fields), target

    def end_of(self, name: str) -> str | None:
        """Return the file with the text that a stub leads to, through any others."""
        seen = set()
        while name in self.stubs and name not in seen:
            seen.add(name)
            target = self.stubs[name][1]
            # A stub nearly always names a neighbour, even if nobody has said where they stood.
            guess = self.by_stem.get(PurePosixPath(target).name) if self.prefix == "/" else None
            name = self.by_address.get(_plain(target)) or (target[0] == "/" and guess) or ""
        return name if name and name not in self.stubs else None

    def aliases(self) -> dict[str, list[str]]:
        """Map each file to the addresses of the stubs that lead to it."""
        found: dict[str, list[str]] = {}
        for stub, (address, _) in self.stubs.items():
            if end := self.end_of(stub):
                found.setdefault(end, []).append(address)
        return found

    def links_in(self, name: str, body: str) -> Iterator[tuple[str, str]]:
        """Yield each link of a file that leads to another, and that one's name."""
        nodes = LexborHTMLParser(markdown.to_html(body)).css("a[href]")
        for href in dict.fromkeys(node.attrs["href"] or "" for node in nodes):
            target = self._file_at(name, href)
            if target and (end := self.end_of(target)) and end != name:
                yield href, end

    def _file_at(self, name: str, href: str) -> str | None:
        try:
            parts = urlsplit(href)
        except ValueError:
            return None
        if parts.scheme or parts.netloc or not parts.path:
            return None
        path = unquote(parts.path)
        beside = posixpath.normpath(posixpath.join("/", posixpath.dirname(name), path))
        if beside[1:] in self.files:
            return beside[1:]
        address = path if path.startswith("/") else self.prefix.rstrip("/") + beside
        if found := self.by_address.get(_plain(address)):
            return found
        # As Jekyll's `link` and `post_url` name a file: wherever it is, and with any ending.
        as_file = PurePosixPath(path)
        return self.by_stem.get(as_file.stem) if as_file.suffix in markdown.SUFFIXES else None


def _plain(address: str) -> str:
    return address.casefold().removesuffix("index.html").removesuffix(".html").strip("/")
