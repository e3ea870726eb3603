"""Chooses the reader for a path."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from jobs.content.markdown import SUFFIXES
from jobs.errors import Refusal
from jobs.intake import limits
from jobs.intake.folder import MarkdownFolder
from jobs.intake.records import LINE_SUFFIXES, Records
from jobs.intake.rows import Column, Row
from jobs.intake.table import Table
from jobs.pipelines.schema import PipelineDefinition


class Rows(Protocol):
    key: str
    """The field that the rows' keys come from."""
    corrects: bool
    """It is a spreadsheet of failing rows, whose keys name their pages."""
    total: int
    notes: list[str]

    def __iter__(self) -> Iterator[Row]: ...


class Reader(Rows, Protocol):
    def columns(self) -> list[Column]: ...

    def check(self) -> None:
        """Refuse a file that is faulty as a whole. The rest of `Rows` is known only after it."""


READERS: dict[str, type[Table | Records | MarkdownFolder]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt", "", ".xlsx", ".xlsm"], Table),
    **dict.fromkeys([".json", *LINE_SUFFIXES], Records),
    **dict.fromkeys([".zip", *SUFFIXES], MarkdownFolder),
}


def check_kind(name: str, size: int) -> None:
    if Path(name).suffix.lower() not in READERS:
        raise Refusal(
            f"{name} is not a CSV, TSV, xlsx, JSON, JSON Lines or Markdown file, or a zip."
        )
    limits.check_size(name, size)


def open_reader(path: Path, pipeline: PipelineDefinition) -> Reader:
    if path.is_dir():
        return MarkdownFolder(path, pipeline)
    if not path.is_file():
        raise Refusal(f"There is no file or folder at {path}.")
    check_kind(path.name, path.stat().st_size)
    return READERS[path.suffix.lower()](path, pipeline)
