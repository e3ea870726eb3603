"""Writes failing rows as a spreadsheet, and reads that spreadsheet back as rows.

It is xlsx with text cells, since a spreadsheet that opens CSV turns 007 into 7 and =A into a sum.
"""

import re
from collections.abc import Callable, Iterable
from typing import IO

from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from jobs.content.fields import FAULT, is_internal
from jobs.intake.keys import LONGEST_KEY
from jobs.intake.normalise import Normaliser
from jobs.intake.rows import PAGE_COLUMN, PROBLEM_COLUMN, SENT_COLUMN, Row
from jobs.models import Job, Page
from jobs.models.blob import unpack
from jobs.pipelines.schema import PipelineDefinition
from jobs.planning.work import last_imported
from jobs.sdk import Problem
from jobs.values import Fields, Value, as_text, digest

LONGEST_CELL = 32_767
TOO_LONG = "(too long for a cell; leave this as it is)"
UNWRITABLE = re.compile("[\ufffe\uffff]")
# Excel reads _x0041_ as A, unless its underscore is written in that way too.
ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")


def write_sheet(file: IO[bytes], jobs: Callable[[], Iterable[Job]]) -> None:
    """Write the jobs' rows as a workbook.

    `jobs` is called twice: the header needs every row's fields.
    """
    names: dict[str, None] = {}
    for job in jobs():
        missing = [p["field"] for p in _problems(job) if p["code"] == "missing_field"]
        names |= dict.fromkeys(n for n in [*job.page.source, *missing] if not is_internal(n))
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Failing rows")

    def cell(text: str) -> Cell:
        made = WriteOnlyCell(sheet, ESCAPE.sub("_x005F_", text))
        made.data_type, made.number_format, made.quotePrefix = "s", "@", True
        return made

    sheet.append([cell(name) for name in (PROBLEM_COLUMN, *names, SENT_COLUMN, PAGE_COLUMN)])
    for job in jobs():
        [source], said = unpack(job.page.source), " ".join(p["message"] for p in _problems(job))
        sent = " ".join(_mark(name, shown(source.get(name))) for name in names)
        values = [said[:LONGEST_CELL], *map(source.get, names), sent, job.page.key]
        sheet.append([cell(shown(value)) for value in values])
    workbook.save(file)


def shown(value: Value) -> str:
    text = "\n".join(map(as_text, value)) if isinstance(value, list) else as_text(value)
    text = UNWRITABLE.sub("\ufffd", ILLEGAL_CHARACTERS_RE.sub("\ufffd", text)).strip()
    return text if len(ESCAPE.sub("_x005F_", text)) <= LONGEST_CELL else TOO_LONG


def _mark(name: str, text: str) -> str:
    """Hash a cell as it was sent. One that nobody has changed must not undo a newer import."""
    return digest([name, text])[:8]


def merge(row: Row, page: Page | None, key_field: str, pipeline: PipelineDefinition) -> None:
    """Make the row its page's source, with the cells that somebody has changed."""
    if page is None:
        row.skip = row.skip or f"its {PAGE_COLUMN} names no page"
        return
    source = last_imported(page)
    row.fields.pop(PROBLEM_COLUMN, None)
    changed, sent = Row(row.origin), set(row.fields.pop(SENT_COLUMN, "").split())
    for name, text in row.fields.items():
        if _mark(name, text) not in sent and text != shown(source.get(name)):
            as_list = isinstance(source.get(name), list)
            changed.fields[name] = (
                list(filter(None, map(str.strip, text.split("\n")))) if as_list else text
            )
    Normaliser(pipeline).normalise(changed)
    row.skip, mended = row.skip or changed.skip, {"", *changed.fields} if changed.fields else set()
    left = [Problem(**fault) for fault in source.pop(FAULT, []) if fault["field"] not in mended]
    row.faults += [*left, *changed.faults]
    row.fields = source | changed.fields
    if new_key := as_text(changed.fields.get(key_field)):
        _rekey(row, page, new_key, key_field)


def _rekey(row: Row, page: Page, key: str, key_field: str) -> None:
    """Give the row its corrected key, or a fault if that is not free.

    The team's own file will have the corrected key, and must find this page under it.
    """
    if (
        len(key) > LONGEST_KEY
        or Page.objects.filter(site=page.site_id, key=key).exclude(pk=page.pk).exists()
    ):
        row.faults.append(
            Problem("duplicate_key", f"The key “{key[:100]}” is not free.", key_field)
        )
    else:
        row.new_key = key


def _problems(job: Job) -> list[Fields]:
    return job.failure.problems if job.failure else []
