"""Finds the images that sit beside a Markdown file, and stores them."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from jobs.content import details, images, markdown
from jobs.errors import Refusal
from jobs.models import Asset
from jobs.text import reading
from jobs.values import Fields, as_text

MOST_BYTES = 10_000_000
MOST_PER_PAGE = 100
# Told by their first bytes. SVG is left out, since it can hold script.
KINDS = {
    rb"\x89PNG\r\n\x1a\n": ("image/png", ".png"),
    rb"\xff\xd8\xff": ("image/jpeg", ".jpg"),
    rb"GIF8[79]a": ("image/gif", ".gif"),
    rb"RIFF....WEBP": ("image/webp", ".webp"),
    rb"....ftypavi[fs]": ("image/avif", ".avif"),
}


@dataclass(frozen=True)
class ImageFile:
    reference: str
    file: Path
    media_type: str
    path: str
    """On the site."""


def beside(file: Path, root: Path, fields: Fields) -> list[ImageFile]:
    """Find the image files that a Markdown file refers to.

    A reference that starts with / is looked for from the imported folder.
    """
    body = as_text(fields.get("body"))
    in_text = (
        images.references(markdown.to_html(body))
        if re.search(r"!\[|<img|<video", body, re.I)
        else []
    )
    references = dict.fromkeys(filter(None, [details.one("image", fields), *in_text]))
    found = (_image(reference, file, root.resolve()) for reference in references)
    return [image for image in found if image][:MOST_PER_PAGE]


def main(files: list[ImageFile], fields: Fields) -> list[ImageFile]:
    """Return those of a page's images that are not only another size, or a video's poster."""
    html = markdown.to_html(as_text(fields.get("body"))) if files else ""
    named = {details.one("image", fields), *images.main_references(html)}
    return [file for file in files if file.reference in named]


def store(files: Iterable[ImageFile]) -> None:
    by_digest = {images.digest_in(image.path): image for image in files}
    for digest, image in sorted(by_digest.items()):
        if Asset.objects.filter(pk=digest).exists():
            continue
        with reading(image.file):
            data = image.file.read_bytes()
        if _digest(data) != digest:
            raise Refusal(f"{image.file} changed during the import. Import the folder again.")
        keep(image.media_type, image.path, data)


def keep(media_type: str, path: str, data: bytes) -> None:
    asset = Asset(digest=images.digest_in(path), media_type=media_type, data=data)
    Asset.objects.bulk_create([asset], ignore_conflicts=True)


def kind_of(data: bytes, name: str) -> tuple[str, str] | None:
    """Return an image's media type and its path on the site, or None if it is no image."""
    for start, (media_type, suffix) in KINDS.items():
        if re.match(start, data, re.DOTALL):
            return media_type, images.path_for(_digest(data), name, suffix)
    return None


def _image(reference: str, page: Path, root: Path) -> ImageFile | None:
    try:
        parts = urlsplit(reference)
        name = unquote(parts.path)
        file = (root / name.lstrip("/") if name.startswith("/") else page.parent / name).resolve()
        if parts.scheme or parts.netloc or not file.is_relative_to(root) or not file.is_file():
            return None
        data = file.read_bytes() if file.stat().st_size <= MOST_BYTES else b""
    except (OSError, ValueError, RuntimeError):
        return None
    kind = kind_of(data, name)
    return ImageFile(reference, file, *kind) if kind else None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[: images.DIGEST_LENGTH]
