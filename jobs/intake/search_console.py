"""Reads the pages table of a Search Console export: its zip, its workbook or one CSV."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from jobs.content import dates, numbers
from jobs.content.fields import field_name
from jobs.errors import Refusal
from jobs.intake import limits
from jobs.intake.sheet_readers import Grid, grids_of
from jobs.pipelines.contract_columns import whole_number
from jobs.values import clean_text

MOST_BYTES = 20_000_000
MOST_TABLES = 20
MOST_ROWS = 100_000
LINES_ABOVE = 20
FIGURES = ("clicks", "impressions", "position")
ROWS_EXPORTED = 1000
CUT_SHORT = (
    "Search Console stops an export at 1,000 rows, so pages with fewer clicks may be missing. "
    "To get those, filter its report by folder and import each export."
)
URL = re.compile(r"https?://\S", re.IGNORECASE)


@dataclass(frozen=True)
class Figures:
    url: str
    clicks: int
    impressions: int
    position: float | None


@dataclass
class Export:
    rows: list[Figures] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    """A sentence for each row that is left out."""
    warnings: list[str] = field(default_factory=list)
    days: list[date] = field(default_factory=list)
    """Those that it covers, if it has its table of dates too."""


@dataclass(frozen=True)
class _Layout:
    grid: Grid
    line: int
    url: int
    figures: tuple[int, ...]


def read_export(path: Path) -> Export:
    if path.suffix.lower() not in (".zip", ".csv", ".tsv", ".txt", ".xlsx"):
        raise Refusal(f"{path.name} is not the zip, workbook or CSV that Search Console exports.")
    if not path.is_file():
        raise Refusal(f"There is no file at {path}.")
    limits.check_size(path.name, path.stat().st_size, MOST_BYTES)
    with _files_in(path) as files:
        grids = [grid for file in files for grid in grids_of(file, "")]
        layout = next(filter(None, map(_layout_of, grids)), None)
        if layout is None:
            raise Refusal(
                f"{path.name} has no table of pages with clicks, impressions and position. "
                "Export the Performance report with all three switched on."
            )
        export = Export(days=max(map(_days_in, grids), key=len))
        for line, cells in layout.grid.records(strict=True):
            limits.check_count(path.name, len(export.rows), MOST_ROWS, "rows")
            if line > layout.line:
                _take(export, layout, line, [clean_text(cell).strip() for cell in cells])
    export.warnings += [CUT_SHORT] if len(export.rows) + len(export.unread) == ROWS_EXPORTED else []
    return export


@contextmanager
def _files_in(path: Path) -> Iterator[list[Path]]:
    if path.suffix.lower() != ".zip":
        yield [path]
        return
    with TemporaryDirectory(prefix="mendery-") as folder:
        with limits.opened_zip(path) as archive:
            entries = [e for e in archive.infolist() if e.filename.lower().endswith(".csv")]
            entries = [e for e in entries if "__MACOSX" not in e.filename][:MOST_TABLES]
            files = [Path(folder, f"table-{number}.csv") for number in range(len(entries))]
            for entry, file in zip(entries, files, strict=True):
                limits.check_size(path.name, entry.file_size, 5 * MOST_BYTES)
                with archive.open(entry) as packed, file.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
        yield files


def _layout_of(grid: Grid) -> _Layout | None:
    """Find the columns of the pages table, if the grid has one.

    Its header stands above the first address. A comparison gives its latest period first.
    """
    above: list[tuple[int, list[str]]] = []
    for line, cells in islice(grid.records(strict=False), LINES_ABOVE):
        url = next((i for i, cell in enumerate(cells) if URL.match(cell.strip())), None)
        if url is None or not above or len(cells) <= len(FIGURES):
            above.append((line, cells))
            continue
        for header_line, header in reversed(above):
            names = [field_name(cell).split("_") for cell in header]
            if {"query", "queries"} & {word for name in names for word in name}:
                return None  # People search for addresses too.
            found = [next((i for i, n in enumerate(names) if f in n), -1) for f in FIGURES]
            if min(found) >= 0:
                return _Layout(grid, header_line, url, tuple(found))
        # In any language: the page, then clicks, impressions, CTR and position. A comparison has
        # two columns for each of the four, or three with their difference.
        each, odd = divmod(len(cells) - 1, 4)
        is_usual = url == 0 and len(above) == 1 and each <= 3 and not odd
        if is_usual and _is_share(cells[1 + 2 * each].strip()):
            return _Layout(grid, above[-1][0], 0, (1, 1 + each, 1 + 3 * each))
        return None
    return None


def _is_share(text: str) -> bool:
    return re.fullmatch(r"0([.,]\d+)?|1|.+%|%.+", text) is not None


def _take(export: Export, layout: _Layout, line: int, cells: list[str]) -> None:
    url, *texts = ("".join(cells[i : i + 1]) for i in (layout.url, *layout.figures))
    clicks, impressions = map(whole_number, texts[:2])
    # No position is in the thousands, so either mark is a decimal one.
    position = numbers.read(texts[2].replace(",", "."), ".")
    if not URL.match(url) or len(url) > 2000:
        export.unread.append(f"Line {line} does not name a page.")
    elif clicks is None or impressions is None or (texts[2] and not position):
        export.unread.append(f"Line {line} has a figure that cannot be read.")
    else:
        usable = position and 1 <= float(position) < 10_000
        export.rows.append(Figures(url, clicks, impressions, float(position) if usable else None))


def _days_in(grid: Grid) -> list[date]:
    firsts = (cells[0].strip() for _, cells in islice(grid.records(strict=False), 1, 1000))
    moments = [dates.moment_of(text) if dates.YEAR_FIRST.fullmatch(text) else "" for text in firsts]
    return sorted(date.fromisoformat(m[:10]) for m in moments) if all(moments) else []
