"""Finds a table's header and its rows among what spreadsheets put around them."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median_high
from urllib.parse import quote

from openpyxl.utils import get_column_letter

from jobs.content import details
from jobs.content.encoded import is_spreadsheet_error
from jobs.content.fields import ERROR_COLUMNS, field_name
from jobs.errors import Refusal, did_you_mean
from jobs.intake import limits
from jobs.intake.keys import USUAL_KEYS, KeyStyle, key_among
from jobs.intake.normalise import Normaliser
from jobs.intake.rows import PAGE_COLUMN, Column, Row
from jobs.intake.sheet_readers import Grid, Records, grids_of
from jobs.pipelines.schema import PipelineDefinition
from jobs.values import Fields

LINES_ABOVE_HEADER = 20
LAST_ROWS = 5
LINK, URL_MARKS = "_link", "%/:?#[]@!$&'()*+,;="
ADDRESSES = ("url", "link", "permalink", "canonical", "redirect_to", *details.NAMES["image"])
AS_WIDE = 0.75  # Of the usual number of cells in a row. A title has fewer.
SUMS_UP = re.compile(
    r"((grand|sub) ?)?(totals?|totaa?le?|sum(me)?|gesamt(summe)?|average) ?(:|\(.{0,20}\))?", re.I
)
FIGURE = re.compile(r"[\d\W]*")
REMARKS = re.compile(r"(notes?|sources?) ?:|(exported|generated|last updated)[ :]|[*©]", re.I)


@dataclass(frozen=True)
class Header:
    grid: Grid
    line: int
    cells: list[str]
    """Those that are not blank."""
    headings: list[str]
    names: list[str]


class Table:
    """Reads the rows of a table.

    It refuses a file that is faulty as a whole before it yields any row.
    """

    def __init__(self, path: Path, pipeline: PipelineDefinition) -> None:
        self.path, self.pipeline = path, pipeline
        self.header = self._find_header()
        self.normaliser = Normaliser(pipeline, commas_are_likely=self.header.grid.commas_are_likely)
        self.notes = self.header.grid.notes
        if any(
            line < self.header.line for line, _ in islice(self.header.grid.records(strict=False), 1)
        ):
            self.notes.append(
                f"Line {self.header.line} is taken as the header, and those above are passed over."
            )

    def columns(self) -> list[Column]:
        first = [cells for _, cells in islice(self._data(), 3)]
        return [
            Column(heading, name, [cells[i].strip() for cells in first if cells[i : i + 1]])
            for i, (heading, name) in enumerate(
                zip(self.header.headings, self.header.names, strict=True)
            )
        ]

    def as_written(self) -> Iterator[Fields]:
        for _, cells in self._data():
            yield {name: cell.strip() for name, cell in zip(self.header.names, cells, strict=False)}

    def check(self) -> None:
        """Read the whole table once, to check its columns and count its rows."""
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
        self._find_links()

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
                self._look_around(row, line)
                self.normaliser.normalise(row)
            if extra := list(filter(None, cells[width:])):
                row.fields["extra_cells"] = ", ".join(extra)
                row.unreadable(
                    f"Its row has more cells than the header has columns ({width}), so its "
                    "values may be in the wrong fields."
                )
            yield row

    def _find_links(self) -> None:
        names, links = self.header.names, {} if self.corrects else self.header.grid.links()
        self.links = {at: url for at, url in links.items() if at[0] > self.header.line}
        columns = sorted({column for _, column in self.links if names[column : column + 1]})
        self.linked = {column: names[column] for column in columns if names[column]}
        for name in self.linked.values():
            if name != "body" and not self._is_an_address(name):
                self.notes.append(
                    f"Cells of “{name}” are links. A template can use their addresses as "
                    f"{{{{ {name}{LINK} }}}}."
                )
        if unknown := sum(not url for url in self.links.values()):
            self.notes.append(
                f"Links whose address a formula works out are left out: {unknown:,}. "
                "Put the addresses in a column of their own."
            )

    def _look_around(self, row: Row, line: int) -> None:
        """Note where the row's cells link to, and which of them hold an error."""
        errors = {
            name: get_column_letter(column)
            for column, name in enumerate(self.header.names, 1)
            if name and is_spreadsheet_error(row.fields[name])
        }
        row.besides |= {ERROR_COLUMNS: errors} if errors else {}
        for column, name in self.linked.items():
            url, text = self.links.get((line, column), ""), row.fields[name]
            if url and self._is_an_address(name):
                row.besides[name] = url
            elif url and name == "body" and url not in text:
                row.besides[name] = f"[{text}](<{quote(url, safe=URL_MARKS)}>)"
            elif name + LINK not in row.fields:
                row.besides[name + LINK] = url

    def _is_an_address(self, name: str) -> bool:
        declared = self.pipeline.fields.get(name)
        return name in ADDRESSES or (declared is not None and declared.type == "url")

    def _data(self) -> Records:
        records = self.header.grid.records(strict=True)
        return ((line, cells) for line, cells in records if line > self.header.line)

    def _why_not_a_page(self, row: Row, cells: list[str], line: int) -> str:
        """Return why a row is not a page, or "" if it is.

        A row that could be a page is one: a company may be called Total.
        """
        filled = list(filter(None, cells))
        if not filled:
            return ""
        if filled == self.header.cells:
            return "it repeats the header"
        key, is_last = row.fields.get(self.key, ""), line in self.last_lines
        odd_key = key == filled[0] and not self.key_style.is_text
        only_figures = all(map(FIGURE.fullmatch, filled[1:]))
        if SUMS_UP.fullmatch(filled[0]) and only_figures and (is_last or odd_key or not key):
            return "it is a row of totals"
        alone = is_last and filled == cells[:1] and len(self.header.names) > 1
        is_remark = REMARKS.match(filled[0]) or (odd_key and len(key.split()) > 3)
        return "it is a note below the table" if alone and is_remark else ""

    def _find_header(self) -> Header:
        """Find the line that names the most of the pipeline's columns, however the file is read.

        With none to go by, it is the first that is as wide as the rows.
        """
        expected = {*filter(None, [self.pipeline.key]), *self.pipeline.required, PAGE_COLUMN}

        def known(header: Header) -> int:
            return len(expected.intersection(header.names))

        best = []
        for grid in grids_of(self.path, self.pipeline.source.sheet):
            lines = islice(grid.records(strict=False), LINES_ABOVE_HEADER)
            if found := [self._as_header(grid, line, cells) for line, cells in lines]:
                least = AS_WIDE * median_high(len(each.cells) for each in found)
                best.append(max(found, key=lambda h: (known(h), len(h.cells) >= least, -h.line)))
        if not best:
            raise Refusal(f"{self.path.name} is empty.")
        header = max(best, key=lambda h: (known(h), bool({*USUAL_KEYS} & {*h.names}), len(h.cells)))
        limits.check_count(self.path.name, len(header.names), limits.COLUMNS, "columns")
        return header

    def _as_header(self, grid: Grid, line: int, cells: list[str]) -> Header:
        cells = [cell.strip() for cell in cells]
        width = max((index for index, cell in enumerate(cells, 1) if cell), default=0)
        headings = [
            cell if field_name(cell) else f"Column {n}" for n, cell in enumerate(cells[:width], 1)
        ]
        given = list(map(field_name, headings))
        # A spreadsheet of failing rows has the fields' own names already.
        names = {} if PAGE_COLUMN in given else Normaliser(self.pipeline).names_for(given)
        return Header(
            grid, line, list(filter(None, cells)), headings, [names.get(n, n) for n in given]
        )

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
