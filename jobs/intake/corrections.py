"""Writes failing rows as a spreadsheet, and reads that spreadsheet back as rows.

It is xlsx with text cells, since a spreadsheet that opens CSV turns 007 into 7 and =A into a sum.
"""

import re
from collections.abc import Callable, Iterable
from typing import IO

from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from jobs.content.fields import is_internal
from jobs.engine.preview import fields_to_be
from jobs.errors import Refusal
from jobs.intake.normalise import Normaliser
from jobs.intake.rows import PAGE_COLUMN, PROBLEM_COLUMN, SENT_COLUMN, Row
from jobs.models import Job
from jobs.planning.plan import Plan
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
        at_fault = [p["field"] for p in job.failure.mendable_problems] if job.failure else []
        edited = job.page.overrides.order_by("field").values_list("field", flat=True)
        own = [*job.page.source, *at_fault, *edited]
        names |= dict.fromkeys(name for name in own if name and not is_internal(name))
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Failing rows")

    def cell(text: str) -> Cell:
        made = WriteOnlyCell(sheet, ESCAPE.sub("_x005F_", text))
        made.data_type, made.number_format, made.quotePrefix = "s", "@", True
        return made

    sheet.append([cell(name) for name in (PROBLEM_COLUMN, *names, SENT_COLUMN, PAGE_COLUMN)])
    for job in jobs():
        fields, said = fields_to_be(Plan.load(job)), " ".join(p["message"] for p in _problems(job))
        sent = " ".join(_mark(name, shown(fields.get(name))) for name in names)
        values = [said[:LONGEST_CELL], *map(fields.get, names), sent, job.page.key]
        sheet.append([cell(shown(value)) for value in values])
    workbook.save(file)


def shown(value: Value) -> str:
    text = "\n".join(map(as_text, value)) if isinstance(value, list) else as_text(value)
    text = UNWRITABLE.sub("\ufffd", ILLEGAL_CHARACTERS_RE.sub("\ufffd", text)).strip()
    return text if len(ESCAPE.sub("_x005F_", text)) <= LONGEST_CELL else TOO_LONG


def _mark(name: str, text: str) -> str:
    """Hash a cell as it was sent. One that nobody has changed must not undo a newer import."""
    return digest([name, text])[:8]


def changed_cells(row: Row, plan: Plan) -> dict[str, Value]:
    """Return the cells that somebody has changed, or refuse the row."""
    fields, sent = fields_to_be(plan), set(row.fields.get(SENT_COLUMN, "").split())
    changed = Row(row.origin)
    for name, text in row.fields.items():
        now = shown(fields.get(name))
        if name in (PROBLEM_COLUMN, SENT_COLUMN) or text == now or _mark(name, text) in sent:
            continue
        if sent and now and _mark(name, now) not in sent:
            raise Refusal(f"“{plan.label_of(name)}” has become “{now[:100]}” since the download.")
        lines = list(filter(None, map(str.strip, text.split("\n"))))
        changed.fields[name] = lines if isinstance(fields.get(name), list) else text
    typed = set(changed.fields)
    Normaliser(plan.pipeline.definition).normalise(changed)
    if changed.skip or changed.faults:
        raise Refusal(
            " ".join(f.message for f in changed.faults) or f"{changed.skip}.".capitalize()
        )
    return {name: value for name, value in changed.fields.items() if name in typed}


def _problems(job: Job) -> list[Fields]:
    return job.failure.problems if job.failure else []
