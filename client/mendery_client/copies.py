"""Finds the copies of an argument that other tasks of its chain were given, as by `.si()`.

A correction that left them as they are would pass the check, and then ship the old value.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from celery import Celery

from mendery_client import canvas
from mendery_client.arguments import Arguments
from mendery_client.canvas import Step
from mendery_client.descriptions import Descriptions
from mendery_client.fields import Field
from mendery_client.form import Form
from mendery_client.runs import Path

RESULT = "<the result of the task before>"


@dataclass(frozen=True)
class OtherTask:
    step: Step
    form: Form
    awaits_a_result: bool

    @property
    def fields(self) -> list[Field]:
        """Those that it was given when the chain was made."""
        given = self.form.arguments.given
        return [f for f in self.form.fields.values() if f.path[0] in given and f.value != RESULT]

    def copies_of(self, field: Field) -> list[Field]:
        """An empty value says nothing, so there the whole path must be the same."""
        depth = 0 if field.value in (None, "", []) else -1
        return [
            each
            for each in self.fields
            if (each.path[depth:], each.value) == (field.path[depth:], field.value)
            and type(each.value) is type(field.value)
            and not isinstance(each.path[-1], int)
        ]

    def correct(self, edits: Iterable[tuple[Field, Any]]) -> None:
        """Change the step itself."""
        own: list[tuple[Path, Any]] = [
            (copy.path, value) for field, value in edits for copy in self.copies_of(field)
        ]
        edited = self.form.arguments.edited(own)
        self.step.update(args=edited["args"][self.awaits_a_result :], kwargs=edited["kwargs"])


def others(
    app: Celery, descriptions: Descriptions, chain: Sequence[Step], *, with_first: bool
) -> Iterator[OtherTask]:
    """Yield the tasks of a chain whose first step has all its arguments."""
    for index, whole in enumerate(chain):
        for step in canvas.tasks_of([whole], callbacks=True) if index or with_first else ():
            awaits = not step["immutable"] and (index > 0 or step is not whole)
            call = canvas.given(step, [RESULT]) if awaits else step
            described = replace(descriptions.of(step["task"]), record=None)
            yield OtherTask(
                step, Form(described, Arguments(app.tasks.get(step["task"]), call)), awaits
            )
