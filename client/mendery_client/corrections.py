"""Checks what an editor has changed, saves the record, and puts the rest into the arguments."""

from collections.abc import Mapping
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from typing import Any

from mendery_client.arguments import Arguments
from mendery_client.classification import Verdict
from mendery_client.descriptions import Description
from mendery_client.fields import Field, put
from mendery_client.form import Form, record_of
from mendery_client.reports import Resume
from mendery_client.runs import Path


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
) -> list[tuple[Path, Any]]:
    """Save the edits of the record, and return those of the arguments. Or refuse all of them."""
    record = record_of(description, arguments)[1] if resume.marks and edits else None
    with record.locked() if record else nullcontext() as row:
        if record and row is None:
            raise RecordChanged(f"{record} has been deleted.")
        form = Form(description, arguments, row)
        for path in resume.missing:
            form.add_missing(path)
        edited = _read(form, edits, resume)
        if of_record := [each for each in edited if each.of_record]:
            _save(form, of_record, resume)
    return [(each.path, each.value) for each in edited if not each.of_record]


def _read(form: Form, edits: Mapping[str, Any], resume: Resume) -> list[Field]:
    edited, problems = [], {}
    for name, typed in edits.items():
        if (field := form.fields.get(name)) is None or field.read_only:
            _check_unchanged(form, {}, resume)
            raise RecordChanged(f"The field “{name}” can no longer be changed here.")
        try:
            edited.append(replace(field, value=field.read(typed)))
        except ValueError as error:
            problems[name] = str(error)
    if problems:
        raise Refusal.of(form, problems)
    return edited


def _save(form: Form, edited: list[Field], resume: Resume) -> None:
    assert form.record
    values = deepcopy(form.record.values_of(form.row))
    for each in edited:
        put(values, each.path, each.value)
    wanted = {str(each.path[0]): values[str(each.path[0])] for each in edited}
    _check_unchanged(form, wanted, resume)
    if problems := form.record.save(form.row, wanted):
        first = next(name for name, each in form.fields.items() if each.path == edited[0].path)
        raise Refusal.of(
            form, {form.name_of(name) or first: text for name, text in problems.items()}
        )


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
