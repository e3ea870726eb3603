"""Reads a folder of Markdown files, or one such file."""

import os
from collections.abc import Iterator
from pathlib import Path

from jobs.content.fields import IMAGES
from jobs.errors import Refusal
from jobs.intake import front_matter, images
from jobs.intake.encoding import read_text, reading
from jobs.intake.rows import Row
from jobs.values import MAX_BYTES, as_text

SUFFIXES = (".md", ".markdown", ".mdown", ".mkd")


class MarkdownFolder:
    key = "_file"

    def __init__(self, path: Path) -> None:
        self.root = path if path.is_dir() else path.parent
        found = sorted(_walk(path)) if path.is_dir() else [path]
        self.files = [file for file in found if file.suffix.lower() in SUFFIXES]
        self.total = len(self.files)
        if not self.files:
            raise Refusal(f"{path} holds no Markdown files ({', '.join(SUFFIXES)}).")
        others = len(found) - self.total
        self.notes = (
            [f"Files that are not Markdown, which only count if a page shows them: {others}."]
            if others
            else []
        )

    def __iter__(self) -> Iterator[Row]:
        for file in self.files:
            name = file.relative_to(self.root).as_posix()
            row = Row(origin=name, key=name, fields={"_file": name})
            try:
                self._read(file, row)
            except Refusal as refusal:
                row.unreadable(str(refusal).replace(str(file), name), "body")
            yield row

    def _read(self, file: Path, row: Row) -> None:
        if not file.resolve().is_relative_to(self.root.resolve()):
            raise Refusal("It is a link to a file outside the imported folder.")
        with reading(file):
            if not file.is_file() or file.stat().st_size > MAX_BYTES:
                raise Refusal(f"It is not a file of at most {MAX_BYTES // 1_000_000} MB.")
        text = read_text(file).text
        try:
            fields, body = front_matter.split(text)
        except front_matter.BadFrontMatter as error:
            fields, body = {}, text
            row.unreadable(f"Its front matter {error}.", "body")
        row.fields |= fields | {"body": body.lstrip("\n").rstrip()}
        row.images = images.beside(file, self.root, row.fields)
        if row.images:
            row.fields[IMAGES] = [f"{image.path} {image.reference}" for image in row.images]
        draft, published = (as_text(fields.get(name)).lower() for name in ("draft", "published"))
        if draft in ("true", "yes") or published in ("false", "no"):
            row.skip = "its front matter marks it as a draft"


def _walk(root: Path) -> Iterator[Path]:
    """Hidden files and folders belong to editors and version control."""

    def refuse(error: OSError) -> None:
        raise Refusal(f"{error.filename} cannot be read: {error.strerror}.")

    for folder, folders, names in os.walk(root, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(folder, name) for name in names if not name.startswith("."))
