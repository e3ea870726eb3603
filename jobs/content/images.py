"""Images that were imported with a page, and the text's references to them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from html import escape, unescape
from pathlib import PurePosixPath

from selectolax.lexbor import LexborHTMLParser

from jobs.content.fields import COPIED_IMAGES, IMAGES
from jobs.content.passages import TAG
from jobs.content.paths import slug
from jobs.values import Fields

FOLDER = "/uploads/"
DIGEST_LENGTH = 20
UPLOADED = "mendery-image/"
UPLOAD = re.compile(rf"{UPLOADED}([0-9a-f]{{20}}-[a-z0-9-]{{1,60}}\.(?:png|jpg|gif|webp|avif))")
ADDRESS = re.compile(r' (src|srcset|poster)="([^"]*)"')
CANDIDATE = re.compile(r"(^\s*|,\s*)([^\s,](?:\S*[^\s,])?)")


def path_for(digest: str, name: str, suffix: str) -> str:
    """Return an image's path on the site.

    It is named by its content, so that a changed image is a new file and an unchanged one is not.
    """
    return f"{FOLDER}{digest}-{slug(PurePosixPath(name).stem)[:60].strip('-') or 'image'}{suffix}"


def digest_in(path: str) -> str:
    return PurePosixPath(path).name[:DIGEST_LENGTH]


def imported(fields: Fields) -> dict[str, str]:
    """Map how the text names each image to its path on the site."""
    entries = [*fields.get(IMAGES, []), *fields.get(COPIED_IMAGES, [])]
    pairs = (entry.partition(" ") for entry in entries)
    return {reference: path for path, _, reference in pairs}


def reference_to(path: str) -> str:
    """Return how a text names an image that was uploaded in the console."""
    return UPLOADED + path.removeprefix(FOLDER)


def uploaded(named: Iterable[str]) -> dict[str, str]:
    """Map the references to such images to their paths on the site."""
    return {found[0]: FOLDER + found[1] for each in named if (found := UPLOAD.fullmatch(each))}


def references(html: str) -> Iterator[str]:
    """Yield the images that sanitised HTML shows: each `src` first, then the other sizes."""
    if not re.search("<(img|source|video)", html):
        return
    tree = LexborHTMLParser(html)
    yield from (node.attrs["src"] or "" for node in tree.css("img[src]"))
    yield from (node.attrs["poster"] or "" for node in tree.css("video[poster]"))
    for node in tree.css("[srcset]"):
        yield from (found[2] for found in CANDIDATE.finditer(node.attrs["srcset"] or ""))


def main_references(html: str) -> list[str]:
    return [node.attrs["src"] or "" for node in LexborHTMLParser(html).css("img[src]")]


def recordings(html: str) -> Iterator[str]:
    if re.search("<(audio|video)", html):
        nodes = LexborHTMLParser(html).css(":is(audio, video, source, track)[src]")
        yield from (node.attrs["src"] or "" for node in nodes)


def readdressed(html: str, addresses: Mapping[str, str]) -> str:
    """Return sanitised HTML with these images shown from other addresses."""

    def in_attribute(found: re.Match[str]) -> str:
        name, value = found[1], unescape(found[2])
        if name == "srcset":
            new = CANDIDATE.sub(lambda each: each[1] + addresses.get(each[2], each[2]), value)
        else:
            new = addresses.get(value, value)
        return found[0] if new == value else f' {name}="{escape(new)}"'

    return TAG.sub(lambda tag: ADDRESS.sub(in_attribute, tag[0]), html) if addresses else html
