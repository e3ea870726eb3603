"""Checks what an editor has changed, saves the record, and puts the rest into the arguments."""

from collections.abc import Mapping
from contextlib import nullcontext
from copy import deepcopy
from typing import Any

from mendery_client.arguments import Arguments
from mendery_client.classification import Verdict
from mendery_client.descriptions import Description
from mendery_client.fields import Field, put
from mendery_client.form import Form, record_of
from mendery_client.reports import Resume


class Refusal(Exception):
    """Nothing was saved, and no task is to run."""

    def __init__(self, message: str, at_fault: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.verdict = Verdict("correction_refused", message, at_fault or {})

    @classmethod
    def of(cls, form: Form, problems: Mapping[str, str]) -> "Refusal":
        at_fault = {name: text for name, text in problems.items() if name in form.fields}
        return cls(" ".join(dict.fromkeys(problems.values())), at_fault)


class RecordChanged(Refusal):
    """The editor must see the record as it is now."""


def correct(
    description: Description, arguments: Arguments, resume: Resume, edits: Mapping[str, Any]
) -> list[tuple[Field, Any]]:
    """Save the edits of the record, and return those of the arguments. Or refuse all of them."""
    record = record_of(description, arguments)[1] if resume.marks and edits else None
    with record.locked() if record else nullcontext() as row:
        if record and row is None:
            raise RecordChanged(f"{record} has been deleted.")
        form = Form(description, arguments, row)
        for path in resume.missing:
            form.add_missing(path)
        values, problems = _read(form, edits)
        if of_record := {n: v for n, v in values.items() if form.fields[n].of_record}:
            problems |= _save(form, of_record, resume, only_check=bool(problems))
        if problems:
            raise Refusal.of(form, problems)
    return [(form.fields[n], value) for n, value in values.items() if n not in of_record]


def _read(form: Form, edits: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    values, problems = {}, {}
    for name, typed in edits.items():
        if (field := form.fields.get(name)) is None or field.read_only:
            raise RecordChanged(f"The field “{name}” can no longer be changed here.")
        try:
            values[name] = field.read(typed)
        except ValueError as error:
            problems[name] = str(error)
    return values, problems


def _save(
    form: Form, edited: Mapping[str, Any], resume: Resume, *, only_check: bool
) -> dict[str, str]:
    """Return the problems. One that has no field of its own goes beside the first edit."""
    record, first = form.record, next(iter(edited))
    assert record
    values = deepcopy(record.values_of(form.row))
    for name, value in edited.items():
        put(values, form.fields[name].path, value)
    wanted = {(column := str(form.fields[name].path[0])): values[column] for name in edited}
    _check_unchanged(form, wanted, resume)
    problems = record.check(form.row, wanted) or ({} if only_check else record.save(form.row))
    return {form.name_of(column) or first: text for column, text in problems.items()}


def _check_unchanged(form: Form, wanted: Mapping[str, Any], resume: Resume) -> None:
    """A value that is already as the editor wants it is no conflict."""
    if not form.record or form.row is None:
        return
    now = form.record.marks_of(form.record.values_of(form.row))
    meant = form.record.marks_of(wanted)
    changed = [
        n for n, mark in now.items() if mark not in (resume.marks.get(n, mark), meant.get(n))
    ]
    if changed:
        message = f"{form.record} was changed after this job showed it, so nothing was saved."
        advice = f"This was changed in {form.record} meanwhile. Check it, and re-run."
        raise RecordChanged(message, dict.fromkeys(changed, advice))
