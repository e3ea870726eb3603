"""Writes what Mendery is told about a task, and reads back the part that it keeps for a re-run."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from celery import Celery

from mendery_client import canvas, naming
from mendery_client.arguments import Arguments
from mendery_client.classification import Verdict
from mendery_client.copies import RESULT, OtherTask, others
from mendery_client.descriptions import Description, Descriptions
from mendery_client.fields import Field
from mendery_client.form import Form, record_of
from mendery_client.runs import Path, Run, dumps, loads
from mendery_client.secrets import Seal, scrubbed, secrets_in
from mendery_client.words import listed, storable, task_label

logger = logging.getLogger("mendery_client")

LARGEST_RESUME, LONGEST_TRACEBACK, MOST_NAMES_OF_A_STEP = 3_500_000, 50_000, 20
MOST_SHOWN_OF_A_TASK = 5


@dataclass(frozen=True)
class Resume:
    run: Run
    marks: dict[str, str]
    """Of the record's values, as the editor was shown them."""
    missing: list[Path]


@dataclass(frozen=True)
class Reports:
    descriptions: Descriptions
    seal: Seal

    def arguments(self, app: Celery, run: Run) -> tuple[Description, Arguments]:
        if "group" in (step := run.steps[0]):
            return Description(), Arguments(None, canvas.new_step(run.task, {}, {}))
        return self.descriptions.of(run.task), Arguments(app.tasks.get(run.task), step)

    def form(self, app: Celery, run: Run) -> Form:
        """Return the form with the record as it is now, or without it if that cannot be read."""
        description, arguments = self.arguments(app, run)
        try:
            record = record_of(description, arguments)[1]
            return Form(description, arguments, record.read() if record else None)
        except Exception:
            logger.exception("The record of %s cannot be read, so it is not shown.", run.task)
            return Form(description, arguments)

    def failure(
        self, app: Celery, run: Run, verdict: Verdict, missing: Sequence[Path] = ()
    ) -> tuple[str, dict[str, Any]]:
        """Return the job's key and the failure."""
        form = self.form(app, run)
        for path in missing:
            form.add_missing(path)
        found = ((form.name_for(said), message) for said, message in verdict.at_fault.items())
        at_fault = {name: message for name, message in found if name}
        secrets = list(self._secrets(app, run, form))
        key = scrubbed(naming.key_of(form, run)[0], secrets)
        return key, self.call(app, run, form) | fault(verdict, at_fault, secrets)

    def bare_failure(self, task: str, verdict: Verdict) -> dict[str, Any]:
        """Without the arguments, nobody can tell what is secret in the exception's own words."""
        why = "Its arguments could not be read, so it cannot be re-run. The worker's log says why."
        said = fault(Verdict(verdict.code, f"{task_label(task)} has failed."), {}, [])
        return {
            "task": task,
            "fields": {},
            "chain": {"steps": [[task]], "cannot_rerun": why},
        } | said

    def call(self, app: Celery, run: Run, form: Form) -> dict[str, Any]:
        secrets = list(self._secrets(app, run, form))
        resume, cannot_rerun = self._resume(run, form, seal=bool(secrets)), run.cannot_rerun
        if unknown := canvas.unknown_tasks(app, run.steps):
            cannot_rerun = f"It cannot be re-run from here: the app has no task {listed(unknown)}."
        if len(resume) > LARGEST_RESUME:
            cannot_rerun = "Its arguments are too large to keep, so it cannot be re-run from here."
        variant, title = naming.key_of(form, run)[1], naming.title_of(form, run)
        self._add_later_tasks(app, run, form)
        fields, hidden = form.fields, [each.label for each in form.hidden]
        editable = [name for name, each in fields.items() if not (each.read_only or cannot_rerun)]
        chain = {
            "steps": [names[:MOST_NAMES_OF_A_STEP] for names in run.names],
            "position": run.position,
            "variant": variant,
            "title": storable(scrubbed(title, secrets), 300),
            "link": storable(naming.link_of(form), 2000),
            "labels": {name: each.label for name, each in fields.items()},
            "help": {name: storable(each.help) for name, each in fields.items() if each.help},
            "read_only": [name for name in fields if name not in editable],
            "long": [name for name, each in fields.items() if each.is_long],
            "choices": {name: each.choices for name, each in fields.items() if each.choices},
            "hidden": [*hidden, f"{form.left_off:,} more values"] if form.left_off else hidden,
            "record": storable(str(form.record)) if form.row is not None else "",
            "safe_to_repeat": form.description.safe_to_repeat and not cannot_rerun,
            "left_out": storable(run.trail.left_out),
            "cannot_rerun": storable(cannot_rerun),
            "cannot_restart": run.trail.why_no_start,
        }
        values = {name: each.shown for name, each in fields.items()}
        resume = "" if cannot_rerun else resume
        return {"task": run.task, "fields": values, "chain": chain, "resume": resume}

    def others(self, app: Celery, run: Run, *, from_the_start: bool = True) -> list[OtherTask]:
        """Return the tasks after the one that the run stands at, and those of its start."""
        is_group = "group" in run.steps[0]
        later = others(app, self.descriptions, run.steps, with_first=is_group)
        start = run.trail.start if from_the_start else []
        return [*later, *others(app, self.descriptions, start, with_first=True)]

    def _add_later_tasks(self, app: Celery, run: Run, form: Form) -> None:
        """Say where else a correction goes, and show what else the rest of the chain was given."""
        own = {n: f for n, f in form.fields.items() if not f.of_record}
        for other in self.others(app, run, from_the_start=False)[:MOST_NAMES_OF_A_STEP]:
            label, copies = task_label(other.step["task"]), list[Field]()
            for name, field in own.items():
                if (found := other.copies_of(field)) and not field.read_only:
                    said = f"{form.fields[name].help} A correction also goes to {label}.".strip()
                    form.fields[name] = replace(field, help=said)
                copies += found
            for field in [each for each in other.fields if each not in copies][
                :MOST_SHOWN_OF_A_TASK
            ]:
                form.show(
                    replace(field, path=(label, *field.path), label=f"{label} › {field.label}")
                )

    def read_resume(self, text: str) -> Resume | None:
        """Return None if it was sealed with a token that we no longer have."""
        if (opened := self.seal.open(text)) is None:
            return None
        data = loads(opened)
        return Resume(Run.from_json(data["run"]), data["marks"], data["missing"])

    def _resume(self, run: Run, form: Form, *, seal: bool) -> str:
        marks = {}
        if form.record and form.row is not None:
            marks = form.record.marks_of(form.record.values_of(form.row))
        text = dumps({"run": run.as_json(), "marks": marks, "missing": form.missing})
        return self.seal.close(text) if seal else text

    def _secrets(self, app: Celery, run: Run, form: Form) -> Iterator[Any]:
        """Yield the hidden values of every task in the chain."""
        yield from (each.value for each in form.hidden)
        for step in canvas.tasks_of([*run.steps, *run.trail.start], callbacks=True):
            yield from secrets_in(step["headers"])
        for other in self.others(app, run):
            yield from (each.value for each in other.form.hidden if each.value != RESULT)


def fault(verdict: Verdict, at_fault: dict[str, str], secrets: list[Any]) -> dict[str, Any]:
    def clean(text: str) -> str:
        return storable(scrubbed(text, secrets)).strip()

    lines = scrubbed(verdict.traceback, secrets)[-LONGEST_TRACEBACK:]
    return {
        "code": verdict.code,
        "message": clean(verdict.message) or "It failed.",
        "at_fault": list(at_fault),
        "messages": {name: clean(message) for name, message in at_fault.items() if message.strip()},
        "traceback": storable(lines, LONGEST_TRACEBACK),
        "place": storable(verdict.place, 70),
        "retry_after": verdict.retry_after,
    }
