"""Reads a folder of Markdown files, a zip of one, or one such file."""

import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZipInfo

from jobs.content import details
from jobs.content.fields import FILE_LINKS, IMAGES, field_name
from jobs.content.markdown import SUFFIXES
from jobs.errors import Refusal
from jobs.intake import front_matter, images, limits
from jobs.intake.normalise import Normaliser
from jobs.intake.old_site import OldSite
from jobs.intake.rewriting import rewritten
from jobs.intake.rows import Column, Row
from jobs.pipelines.schema import PipelineDefinition
from jobs.text import read_text, reading
from jobs.values import MAX_BYTES, Fields, as_text

SAMPLED = 200
HANDED_DOWN = ("draft", "headless", "build", "publishdate", "expirydate")
UTF8_FLAG = 0x800


class MarkdownFolder:
    key, corrects = "_file", False

    def __init__(self, path: Path, pipeline: PipelineDefinition) -> None:
        self.rules, self.normaliser = pipeline.source, Normaliser(pipeline)
        self.notes: list[str] = []
        self.inherited: dict[Path, Fields] = {}
        given = path.name
        if path.suffix.lower() == ".zip" and path.is_file():
            self.unpacked = TemporaryDirectory(prefix="mendery-")  # It goes when the reader does.
            path = self._unpack(path, Path(self.unpacked.name))
        self.root = path if path.is_dir() else path.parent
        found = sorted(islice(_walk(path), limits.FILES + 1)) if path.is_dir() else [path]
        limits.check_count(given, len(found), limits.FILES, "files")
        self.files = [file for file in found if file.suffix.lower() in SUFFIXES]
        self.total = len(self.files)
        if not self.files:
            raise Refusal(f"{given} holds no Markdown files ({', '.join(SUFFIXES)}).")
        if others := len(found) - self.total:
            self.notes.append(
                f"Files that are not Markdown count only if a page shows them: {others}."
            )

    def columns(self) -> list[Column]:
        found: dict[str, list[str]] = {}
        for row in map(self._as_written, self.files[:SAMPLED]):
            for name in row.fields.keys() - {"_file", "body"}:
                found.setdefault(name, []).append(as_text(row.fields[name]))
        names = self.normaliser.names_for(found)
        return [Column(name, names[name], found[name][:3]) for name in sorted(found)]

    def check(self) -> None:
        """Read every file once, so that each can be told where the others stood."""
        self.old_site = OldSite(self.rules.old_prefix)
        heads = (
            file
            for file in self.files
            if file.stem == "_index" or (file.stem == "index" and file.parent != self.root)
        )
        handed_down = {
            file.parent: _marks_for_those_under(self._as_written(file)) for file in heads
        }
        self.inherited = {folder: marks for folder, marks in handed_down.items() if marks}
        for row in map(self._row, self.files):
            if not (row.skip or row.held_back):
                self.old_site.add(row.key, row.fields)
        self.aliases = self.old_site.aliases()

    def __iter__(self) -> Iterator[Row]:
        for file in self.files:
            row = self._row(file)
            if not row.skip and row.key in self.old_site.stubs:
                self._as_redirect(row)
            elif not row.skip and "body" in row.fields:
                self._convert(file, row)
            yield row

    def _row(self, file: Path) -> Row:
        row = self._as_written(file)
        row.fields = self.normaliser.rename(row.fields)
        for folder in reversed(file.parents) if self.inherited else ():
            marks = self.inherited.get(folder, {})
            row.besides |= {name: mark for name, mark in marks.items() if name not in row.fields}
        self.normaliser.normalise(row)
        return row

    def _as_written(self, file: Path) -> Row:
        name = file.relative_to(self.root).as_posix()
        row = Row(origin=name, key=name, fields={"_file": name})
        if any(fnmatchcase(name, pattern) for pattern in self.rules.exclude):
            row.skip = "the pipeline leaves it out"
            return row
        try:
            text = self._text_of(file)
            fields, body = front_matter.split(text)
        except Refusal as refusal:
            row.unreadable(str(refusal), "body")
            return row
        except front_matter.BadFrontMatter as error:
            fields, body = {}, text
            row.unreadable(f"Its front matter {error}.", "body")
        row.fields |= fields | {"body": body.lstrip("\n").rstrip()}
        return row

    def _text_of(self, file: Path) -> str:
        if not file.resolve().is_relative_to(self.root.resolve()):
            raise Refusal("It is a link to a file outside the imported folder.")
        with reading(file):
            if not file.is_file() or file.stat().st_size > MAX_BYTES:
                raise Refusal(f"It is not a file of at most {MAX_BYTES // 1_000_000} MB.")
        return read_text(file)

    def _convert(self, file: Path, row: Row) -> None:
        fields = row.fields
        try:
            fields["body"] = rewritten(fields["body"], self.rules, fields)
        except Refusal as refusal:
            row.unreadable(str(refusal), "body")
        row.images = images.beside(file, self.root, fields)
        for into, found in [(fields, images.main(row.images, fields)), (row.besides, row.images)]:
            if found:
                into[IMAGES] = [f"{image.path} {image.reference}" for image in found]
        if links := dict(self.old_site.links_in(row.key, fields["body"])):
            fields[FILE_LINKS] = links
        if stubs := self.aliases.get(row.key):
            fields[details.field_for("aliases", fields)] = [
                *details.many("aliases", fields),
                *stubs,
            ]

    def _as_redirect(self, row: Row) -> None:
        """Make the row an alias of the file it leads to, or else a page that leads elsewhere."""
        if end := self.old_site.end_of(row.key):
            row.skip = f"it is a redirect, and becomes an alias of {end}"
            return
        address, target = self.old_site.stubs[row.key]
        row.fields |= {"path": address, "redirect_to": target, "robots": "noindex"}
        row.fields["title"] = row.fields.get("title") or f"Moved from {address}"
        row.fields["body"] = f"[This page has moved.](<{target}>)"

    def _unpack(self, path: Path, folder: Path) -> Path:
        """Extract a zip, and return the folder to import.

        Python keeps each entry inside the folder, and makes a plain file of a link.
        """
        names: set[str] = set()
        with limits.opened_zip(path) as archive:
            for entry in archive.infolist():
                entry.filename = _name_of(entry)
                if not entry.is_dir() and entry.filename in names:
                    raise Refusal(f"{path.name} holds two files named {entry.filename}.")
                names.add(entry.filename)
                if PurePosixPath(entry.filename).parts[:1] != ("__MACOSX",):
                    archive.extract(entry, folder)
        inside = [each for each in folder.iterdir() if not each.name.startswith(".")]
        if len(inside) == 1 and inside[0].is_dir():
            self.notes.append(f"Its files are named from inside its one folder, {inside[0].name}.")
            return inside[0]
        return folder


def _marks_for_those_under(head: Row) -> Fields:
    """Return the marks that Hugo hands down: a section's cascade, and those of a bundle's index."""
    given = head.fields.get("cascade")
    tables = [
        each for each in (given if isinstance(given, list) else [given]) if isinstance(each, dict)
    ]
    marks = {field_name(name): value for each in tables for name, value in each.items()}
    if PurePosixPath(head.key).stem == "index":
        marks |= {name: "true" for name in ("draft", "headless") if head.fields.get(name) == "true"}
    return {name: marks[name] for name in HANDED_DOWN if name in marks}


def _name_of(entry: ZipInfo) -> str:
    """Return a zip entry's true name.

    Windows writes backslashes, and macOS writes UTF-8 without saying so.
    """
    name = entry.filename.replace("\\", "/")
    with suppress(UnicodeError):
        return name if entry.flag_bits & UTF8_FLAG else name.encode("cp437").decode()
    return name


def _walk(root: Path) -> Iterator[Path]:
    """Yield the files under a folder, but no hidden ones.

    Hidden files and folders belong to editors and version control.
    """

    def refuse(error: OSError) -> None:
        raise Refusal(f"{error.filename} cannot be read: {error.strerror}.")

    for folder, folders, names in os.walk(root, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(folder, name) for name in names if not name.startswith("."))
