"""Chooses the reader for a path."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from jobs.errors import Refusal
from jobs.intake.folder import SUFFIXES, MarkdownFolder
from jobs.intake.rows import Row
from jobs.intake.table import Table
from jobs.pipelines.schema import PipelineDefinition

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", "")


class Reader(Protocol):
    key: str
    """The field that the rows' keys come from."""
    total: int
    notes: list[str]

    def __iter__(self) -> Iterator[Row]: ...


def open_reader(path: Path, pipeline: PipelineDefinition) -> Reader:
    if not path.exists():
        raise Refusal(f"There is no file or folder at {path}.")
    if path.is_dir() or path.suffix.lower() in SUFFIXES:
        return MarkdownFolder(path)
    if path.is_file() and path.suffix.lower() in TABLE_SUFFIXES:
        return Table(path, pipeline)
    raise Refusal(f"{path.name} is not a CSV or TSV file, a Markdown file or a folder of them.")
