"""Reads CSV, TSV and xlsx files as a stream of rows of text."""

import csv
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any, Protocol

from openpyxl import load_workbook
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils.escape import unescape

from jobs.errors import Refusal, did_you_mean
from jobs.intake import limits
from jobs.intake.hyperlinks import Links, links_in
from jobs.intake.rows import Number
from jobs.text import WINDOWS, encoding_of, reading
from jobs.values import MAX_BYTES

WORKBOOKS = (".xlsx", ".xlsm")
DELIMITERS = ",;\t|"
FIXED_PLACES = re.compile(r"(?:#,##)?(0+)(?:\.(0+))?(%?)")

csv.field_size_limit(4 * MAX_BYTES)

Records = Iterator[tuple[int, list[str]]]


class Grid(Protocol):
    """One way of reading a file."""

    @property
    def notes(self) -> list[str]: ...

    @property
    def commas_are_likely(self) -> bool:
        """Say whether a comma is the likely decimal mark."""

    def records(self, *, strict: bool) -> Records:
        """Yield each record that is not blank, with the line on which it starts."""

    def links(self) -> Links: ...


def sheets_of(path: Path) -> list[str]:
    """List a workbook's visible sheets. Any other file has none."""
    if path.suffix.lower() not in WORKBOOKS:
        return []
    with _workbook(path) as workbook:
        return [each.title for each in workbook.worksheets if each.sheet_state == "visible"]


def grids_of(path: Path, sheet: str) -> list[Grid]:
    """Return the ways in which the file can be read. The table's header decides between them."""
    if path.suffix.lower() not in WORKBOOKS:
        encoding = encoding_of(path)
        return [Delimited(path, encoding, delimiter) for delimiter in DELIMITERS]
    names = sheets_of(path)
    if sheet and sheet not in names:
        raise Refusal(f"{path.name} has no sheet “{sheet}”.{did_you_mean(sheet, names, cutoff=0)}")
    return [
        Sheet(path, name, len(names) > 1 and not sheet) for name in names if sheet in ("", name)
    ]


@dataclass(frozen=True)
class Delimited:
    path: Path
    encoding: str
    delimiter: str

    @property
    def notes(self) -> list[str]:
        guessed = f"{self.path.name} is not UTF-8, so it was read as Windows-1252."
        return [guessed] if self.encoding == WINDOWS else []

    @property
    def commas_are_likely(self) -> bool:
        return self.delimiter == ";"

    def links(self) -> Links:
        return {}

    def records(self, *, strict: bool) -> Records:
        with reading(self.path), self.path.open(encoding=self.encoding) as file:
            reader = csv.reader(
                file, delimiter=self.delimiter, strict=strict, skipinitialspace=True
            )
            line = 1
            try:
                for cells in reader:
                    declares = line == 1 and re.fullmatch(
                        "sep=.?", self.delimiter.join(cells).strip()
                    )
                    if not declares and any(cell.strip(" \t\x1a\xa0") for cell in cells):
                        yield line, cells
                    line = reader.line_num + 1
            except csv.Error as error:
                raise Refusal(
                    f"{self.path.name} cannot be read from line {line} on ({error}). "
                    'Look for a " that is not closed, or not doubled inside a quoted cell.'
                ) from error


@dataclass(frozen=True)
class Sheet:
    path: Path
    name: str
    one_of_several: bool
    commas_are_likely: bool = True
    """A number that a workbook holds as text was often typed in another country's way."""

    @property
    def notes(self) -> list[str]:
        chosen = (
            f"Only the sheet “{self.name}” was read. The pipeline's source.sheet can name another."
        )
        return [chosen] if self.one_of_several else []

    def links(self) -> Links:
        with _workbook(self.path) as workbook:
            return links_in(workbook._archive, workbook[self.name]._worksheet_path)

    def records(self, *, strict: bool) -> Records:
        with _workbook(self.path) as workbook:
            sheet = workbook[self.name]
            sheet.reset_dimensions()  # Some programs write wrong ones, which would cut rows off.
            empty, characters, most_empty = 0, 0, limits.EMPTY_CELLS + 10 * self.path.stat().st_size
            for line, row in enumerate(sheet.iter_rows(), 1):
                # A cell may name any place, and a text that is stored once any number of times.
                empty += sum(each is EMPTY_CELL for each in row) + 1
                characters += sum(len(each.value) for each in row if isinstance(each.value, str))
                limits.check_count(self.path.name, empty, most_empty, "empty cells")
                limits.check_size(f"The text of {self.path.name}", characters)
                cells = [_shown(cell.value, cell.number_format or "") for cell in row]
                if any(cell.strip() for cell in cells):
                    yield line, cells


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    with limits.opened_zip(path):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):  # Of styles and extensions that it drops.
            workbook = load_workbook(path, read_only=True, data_only=True, keep_links=False)
        with closing(workbook):
            yield workbook
    except Refusal:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file.
        raise Refusal(
            f"{path.name} cannot be read as a workbook. Save it again as .xlsx."
        ) from error


def _shown(value: object, number_format: str) -> str:
    """Return what the cell showed, but dates and numbers in the form that is never misread."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case datetime():
            return value.isoformat(timespec="seconds").removesuffix("T00:00:00")
        case date() | time() | timedelta():
            return str(value)
        case int() | float():
            return Number(_number(Decimal(f"{value:.15g}"), number_format))
    return unescape(str(value))


def _number(number: Decimal, number_format: str) -> str:
    fixed = FIXED_PLACES.fullmatch(number_format)
    if not (fixed and number.is_finite() and abs(number) < 10**15):
        return f"{number:f}"
    whole, places, percent = len(fixed[1]), min(len(fixed[2] or ""), 10), fixed[3]
    rounded = (number * (100 if percent else 1)).quantize(Decimal(10) ** -places, ROUND_HALF_UP)
    return f"{rounded:0{whole + places + bool(places) + (rounded < 0)}f}{percent}"
