"""Finds a table's header and its rows among what spreadsheets put around them."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from jobs.content.fields import field_name
from jobs.errors import Refusal, did_you_mean
from jobs.intake import limits
from jobs.intake.grids import Grid, Records, grids_of
from jobs.intake.keys import USUAL_KEYS, KeyStyle, key_among
from jobs.intake.rows import PAGE_COLUMN, Column, Row
from jobs.intake.spellings import Spellings
from jobs.pipelines.schema import PipelineDefinition

LINES_ABOVE_HEADER = 20
LAST_ROWS = 5
SUMS_UP = re.compile(
    r"((grand|sub) ?)?(totals?|totaa?le?|sum(me)?|gesamt(summe)?|average|count)\b.{0,20}", re.I
)
REMARKS = re.compile(r"(notes?|sources?|exported|generated|last updated)\b|[*#©]", re.I)


@dataclass(frozen=True)
class Header:
    grid: Grid
    line: int
    headings: list[str]
    names: list[str]


class Table:
    """Refuses a file that is faulty as a whole before it yields any row."""

    def __init__(self, path: Path, pipeline: PipelineDefinition) -> None:
        self.path, self.pipeline = path, pipeline
        self.header = self._find_header()
        self.spellings = Spellings(pipeline, commas_are_likely=self.header.grid.commas_are_likely)
        self.notes = self.header.grid.notes

    def columns(self) -> list[Column]:
        first = [cells for _, cells in islice(self._data(), 3)]
        return [
            Column(heading, name, [cells[i].strip() for cells in first if cells[i : i + 1]])
            for i, (heading, name) in enumerate(
                zip(self.header.headings, self.header.names, strict=True)
            )
            if field_name(heading)
        ]

    def check(self) -> None:
        """Read it all once."""
        names = self.header.names
        self.corrects = PAGE_COLUMN in names
        self.key = key_among(self.path.name, names, self.pipeline, corrects=self.corrects)
        self._check_columns()
        self.total, self.key_style, last = 0, KeyStyle(), deque[int](maxlen=LAST_ROWS)
        at = names.index(PAGE_COLUMN if self.corrects else self.key)
        for line, cells in self._data():
            self.total += 1
            limits.check_count(self.path.name, self.total, limits.ROWS, "rows")
            self.key_style.see("".join(cells[at : at + 1]).strip())
            last.append(line)
        self.last_lines = set(last)

    def __iter__(self) -> Iterator[Row]:
        names, width = self.header.names, len(self.header.names)
        for line, cells in self._data():
            cells = [cell.strip() for cell in cells]
            pairs = zip(names, cells + [""] * width, strict=False)
            row = Row(f"{self.path.name}, line {line}", fields={n: cell for n, cell in pairs if n})
            row.skip = self._why_not_a_page(row, cells, line)
            if self.corrects:
                row.key = row.fields.pop(PAGE_COLUMN)
            else:
                row.key = row.fields[self.key] = self.key_style.tidied(row.fields[self.key])
                self.spellings.respell(row)
            if extra := list(filter(None, cells[width:])):
                row.fields["extra_cells"] = ", ".join(extra)
                row.unreadable(
                    f"Its row has more cells than the header has columns ({width}), so its "
                    "values may be in the wrong fields."
                )
            yield row

    def _data(self) -> Records:
        records = self.header.grid.records(strict=True)
        return ((line, cells) for line, cells in records if line > self.header.line)

    def _why_not_a_page(self, row: Row, cells: list[str], line: int) -> str:
        """A row that could be a page is one: a company may be called Total."""
        filled, headings = list(filter(None, cells)), self.header.headings
        if filled == list(filter(None, map(str.strip, headings))):
            return "it repeats the header"
        needed = [name for name in (self.key, *self.pipeline.required) if name in row.fields]
        in_the_key = (
            bool(filled) and row.fields.get(self.key) == filled[0] and not self.key_style.is_text
        )
        if not filled or not (in_the_key or not all(row.fields[name] for name in needed)):
            return ""
        if SUMS_UP.fullmatch(filled[0]) and (
            line in self.last_lines or in_the_key or " " not in filled[0]
        ):
            return "it is a row of totals"
        alone = len(filled) == 1 < len(headings) and line in self.last_lines and cells[0]
        is_remark = REMARKS.match(filled[0]) or len(filled[0].split()) > 3
        return "it is a note below the table" if alone and is_remark else ""

    def _find_header(self) -> Header:
        """The first line, however the file is read, that names the most of the expected columns."""
        pipeline, spellings = self.pipeline, Spellings(self.pipeline)
        expected = {
            *([pipeline.key] if pipeline.key else USUAL_KEYS),
            *pipeline.required,
            PAGE_COLUMN,
        }
        candidates = []
        for grid in grids_of(self.path, pipeline.source.sheet):
            for line, cells in islice(grid.records(strict=False), LINES_ABOVE_HEADER):
                given = [field_name(cell) for cell in cells]
                names = spellings.names_for(given)
                candidates.append(Header(grid, line, cells, [names[name] for name in given]))
        if not candidates:
            raise Refusal(f"{self.path.name} is empty.")

        def fit(header: Header) -> tuple[int, bool, int, int]:
            filled = len(list(filter(None, header.names)))
            return len(expected.intersection(header.names)), filled > 1, -header.line, filled

        header = max(candidates, key=fit)
        limits.check_count(self.path.name, fit(header)[-1], limits.COLUMNS, "columns")
        return header

    def _check_columns(self) -> None:
        names, file = [name for name in self.header.names if name], self.path.name
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise Refusal(f"{file} has two columns that would both be the field “{twice}”.")
        for name in () if self.corrects else self.pipeline.required:
            if name not in names and name not in self.pipeline.templates:
                self.notes.append(
                    f"{file} has no column “{name}”, so every page will stop for it."
                    + did_you_mean(name, names, cutoff=0.7)
                )
