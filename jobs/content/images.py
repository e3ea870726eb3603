"""Images that were imported with a page, and the text's references to them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from selectolax.lexbor import LexborHTMLParser

from jobs.content.fields import IMAGES
from jobs.content.paths import slug
from jobs.values import Fields

FOLDER = "/uploads/"
DIGEST_LENGTH = 20
UPLOADED = "mendery-image/"
UPLOAD = re.compile(rf"{UPLOADED}([0-9a-f]{{20}}-[a-z0-9-]{{1,60}}\.(?:png|jpg|gif|webp|avif))")


def path_for(digest: str, name: str, suffix: str) -> str:
    """Return an image's path on the site.

    It is named by its content, so that a changed image is a new file and an unchanged one is not.
    """
    return f"{FOLDER}{digest}-{slug(PurePosixPath(name).stem)[:60].strip('-') or 'image'}{suffix}"


def digest_in(path: str) -> str:
    return PurePosixPath(path).name[:DIGEST_LENGTH]


def imported(fields: Fields) -> dict[str, str]:
    """Map how the text names each image to its path on the site."""
    pairs = (entry.partition(" ") for entry in fields.get(IMAGES, []))
    return {reference: path for path, _, reference in pairs}


def reference_to(path: str) -> str:
    """Return how a text names an image that was uploaded in the console."""
    return UPLOADED + path.removeprefix(FOLDER)


def uploaded(named: Iterable[str]) -> dict[str, str]:
    """Map the references to such images to their paths on the site."""
    return {found[0]: FOLDER + found[1] for each in named if (found := UPLOAD.fullmatch(each))}


def references(html: str) -> Iterator[str]:
    if "<img" in html:
        yield from (node.attrs["src"] or "" for node in LexborHTMLParser(html).css("img[src]"))
