"""Slugs, and the one form that a page's path may take."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath
from urllib.parse import unquote

from anyascii import anyascii

from jobs.content.encoded import decoded, without_entities
from jobs.values import Fields, as_text

MAX_PART_BYTES = 200  # File systems allow 255.
LONGEST_SLUG = 180  # In bytes, of one that keeps its letters.
MAX_PATH_BYTES = 500  # Percent-encoded and after a base URL, it fits a sitemap's 2,048.
ONLY_A_QUERY = re.compile(r"(https?://[^/?]+)?/?(index\.php)?\?\w+=")
UNSAFE = re.compile(r'[\s\x00-\x1f\x7f\ud800-\udfff?#%\\<>"|*:{}]+')
SITE_FILES = re.compile(r"sitemap(-\d+)?\.xml|robots\.txt|index-\d+\.html", re.IGNORECASE)


class BadPath(ValueError):
    """A path that cannot be used. Its message completes the sentence "The path …"."""


def slug(text: str, *, keeps_letters: bool = False) -> str:
    """Make a slug of a text: Łódź is `lodz`, and St. John's is `st-johns`.

    Letters of other scripts are spelt in Latin ones, unless they are to be kept.
    """
    text = unicodedata.normalize("NFKC" if keeps_letters else "NFC", decoded(text))
    if not keeps_letters:
        return re.sub("[^a-z0-9]+", "-", re.sub("['`]", "", anyascii(text).lower())).strip("-")
    plain = "".join(char if _is_of_another_script(char) else anyascii(char) for char in text)
    words = re.sub(r"[^a-z0-9\x80-\U0010ffff]+", "-", re.sub("['`]", "", plain.lower()))
    return words.strip("-").encode()[:LONGEST_SLUG].decode(errors="ignore").rstrip("-")


def _is_of_another_script(char: str) -> bool:
    name = unicodedata.name(char, "")
    return unicodedata.category(char)[0] in "LM" and not name.startswith(("LATIN", "VARIATION"))


def path_of_file(name: str) -> str:
    """Keep a file's name as it is, but for the characters that no path may hold."""
    return "/".join(UNSAFE.sub("-", part).strip("-") for part in name.split("/"))


def path_of_slug(given: str) -> str:
    return path_of_file(decoded(given.strip().strip("/")))


def path_of_place(file: str, own_slug: str) -> str:
    """Make a path from a file's place in its folder, with its slug, if any, as the last part."""
    name, last = PurePosixPath(path_of_file(file)), path_of_slug(own_slug)
    place = name.parent if name.stem.lower() in ("index", "_index") else name.with_suffix("")
    return "/" + "/".join([*place.parts[:-1], last] if last else place.parts)


def given_path(fields: Fields) -> str:
    """Return the path as the source has it, which may be a whole address.

    One such as /?p=16 names no path, and least of all the home page's.
    """
    given = (as_text(fields.get(name)).strip() for name in ("path", "permalink", "url"))
    return without_entities(next((g for g in given if g and not ONLY_A_QUERY.match(g)), ""))


def clean_path(text: str) -> str:
    """Return `/a/b/`, or `/a/b.html` for a path that names a file; or raise `BadPath`."""
    if not text.strip():
        raise BadPath("is empty")
    if "://" in text:
        raise BadPath("is a whole address; give only the part after the host name")
    path = unicodedata.normalize("NFC", unquote(text.strip()))
    if found := UNSAFE.search(path):
        character = found[0][0]
        shown = "a space" if character.isspace() else f"“{character}”"
        if not character.isprintable():
            shown = "an invisible character"
        raise BadPath(f"has {shown}, which a path may not")
    if "//" in path:
        raise BadPath("has an empty part between two slashes")

    parts = [part for part in path.split("/") if part]
    while parts and parts[-1].lower() == "index.html":
        parts.pop()
    _check_parts(parts)
    is_file = bool(parts) and parts[-1].lower().endswith(".html")
    path = "/" + "/".join(parts) + ("/" if parts and not is_file else "")
    if len(path.encode()) > MAX_PATH_BYTES:
        raise BadPath(f"is longer than {MAX_PATH_BYTES} bytes")
    return path


def _check_parts(parts: list[str]) -> None:
    if any(part.startswith(".") for part in parts):
        raise BadPath("has a part that starts with a dot")
    if any(len(part.encode()) > MAX_PART_BYTES for part in parts):
        raise BadPath(f"has a part longer than {MAX_PART_BYTES} bytes")
    if any(part.lower().endswith(".html") for part in parts[:-1]):
        raise BadPath("has “.html” before its end")
    if parts and SITE_FILES.fullmatch(parts[0]):
        raise BadPath(f"starts with {parts[0]}, which the site itself needs")


def aliases_of(given: Iterable[str], path: str, base_url: str) -> tuple[list[str], list[str]]:
    """Return the paths that are to redirect to `path`, and a sentence for each that cannot."""
    found, faults = {}, []
    for text in given:
        try:
            alias = clean_path(text.removeprefix(base_url) or "/")
            found[path_key(alias)] = alias
        except BadPath as error:
            faults.append(f"The alias “{text}” {error}.")
    found.pop(path_key(path), None)
    return list(found.values()), faults


def path_key(path: str) -> str:
    """Return the key by which paths are compared.

    Paths that differ only in case are one file on some systems, and one page to readers.
    """
    return path.casefold()
