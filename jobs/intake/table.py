"""Reads CSV and TSV as spreadsheets save them. Every cell is text."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from jobs.content.fields import field_name
from jobs.errors import Refusal, did_you_mean
from jobs.intake.encoding import WINDOWS, encoding_of, reading
from jobs.intake.rows import Row
from jobs.pipelines.schema import PipelineDefinition
from jobs.values import MAX_BYTES

DELIMITERS = ",;\t|"
USUAL_KEYS = ("id", "key", "slug", "path")
LINES_ABOVE_HEADER = 20

csv.field_size_limit(4 * MAX_BYTES)


@dataclass(frozen=True)
class Header:
    delimiter: str
    line: int
    names: list[str]


class Table:
    """Refuses a file that is faulty as a whole before it yields any row."""

    def __init__(self, path: Path, pipeline: PipelineDefinition) -> None:
        self.path = path
        self.notes: list[str] = []
        self.encoding = encoding_of(path)
        keys = [pipeline.key] if pipeline.key else USUAL_KEYS
        self.header = self._find_header({*keys, *pipeline.required})
        self.key = self._key_column(pipeline)
        self._check_columns(pipeline)
        self.total = sum(1 for _ in self._data())
        if self.encoding == WINDOWS:
            self.notes.append(f"{path.name} is not UTF-8, so it was read as Windows-1252.")

    def __iter__(self) -> Iterator[Row]:
        names = self.header.names
        for line, cells in self._data():
            pairs = zip(names, cells + [""] * len(names), strict=False)
            fields = {name: cell.strip() for name, cell in pairs if name}
            row = Row(f"{self.path.name}, line {line}", fields[self.key], fields)
            if extra := [cell.strip() for cell in cells[len(names) :] if cell.strip()]:
                fields["extra_cells"] = ", ".join(extra)
                row.unreadable(
                    f"Its row has more cells than the header has columns ({len(names)}), so its "
                    "values may be in the wrong fields."
                )
            yield row

    def _records(self, delimiter: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
        """Each record that is not blank, with the line on which it starts."""
        with reading(self.path), self.path.open(encoding=self.encoding) as file:
            reader = csv.reader(file, delimiter=delimiter, strict=strict, skipinitialspace=True)
            line = 1
            try:
                for cells in reader:
                    if any(cell.strip(" \t\x1a\xa0") for cell in cells):
                        yield line, cells
                    line = reader.line_num + 1
            except csv.Error as error:
                raise Refusal(
                    f"{self.path.name} cannot be read from line {line} on ({error}). "
                    'Look for a " that is not closed, or not doubled inside a quoted cell.'
                ) from error

    def _data(self) -> Iterator[tuple[int, list[str]]]:
        records = self._records(self.header.delimiter, strict=True)
        return ((line, cells) for line, cells in records if line > self.header.line)

    def _find_header(self, expected: set[str]) -> Header:
        """The first line, under any delimiter, that names the most of the expected columns."""
        candidates = [
            Header(delimiter, line, [field_name(cell) for cell in cells])
            for delimiter in DELIMITERS
            for line, cells in islice(self._records(delimiter, strict=False), LINES_ABOVE_HEADER)
            if not re.fullmatch("sep=.?", delimiter.join(cells).strip())
        ]
        if not candidates:
            raise Refusal(f"{self.path.name} is empty.")
        return max(
            candidates, key=lambda h: (len(expected.intersection(h.names)), -h.line, len(h.names))
        )

    def _key_column(self, pipeline: PipelineDefinition) -> str:
        names = self.header.names
        if key := pipeline.key or next((name for name in USUAL_KEYS if name in names), None):
            return key
        raise Refusal(
            f"{self.path.name} has no column named {', '.join(USUAL_KEYS)}. Set the pipeline's "
            "“key” to the column that tells its rows apart."
        )

    def _check_columns(self, pipeline: PipelineDefinition) -> None:
        names, file = [name for name in self.header.names if name], self.path.name
        if self.key not in names:
            columns = ", ".join(names[:12])
            raise Refusal(
                f"{file} has no column “{self.key}”, which is the pipeline's key."
                + (did_you_mean(self.key, names) or f" Its columns are: {columns}.")
            )
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise Refusal(f"{file} has two columns that would both be the field “{twice}”.")
        for name in pipeline.required:
            if name not in names and name not in pipeline.templates:
                self.notes.append(
                    f"{file} has no column “{name}”, so every page will stop for it."
                    + did_you_mean(name, names, cutoff=0.7)
                )
