"""A task's arguments by name, however they were passed."""

import inspect
import typing
from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from mendery_client.canvas import Step
from mendery_client.fields import READERS, put
from mendery_client.runs import Path

BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class Arguments:
    """It also takes a call that does not fit the function, since that may be what failed."""

    def __init__(self, task: Any, step: Step) -> None:
        self.step, self.function = step, task.run if task else None
        given = inspect.signature(self.function).parameters.values() if self.function else ()
        self.parameters = {each.name: each for each in given}
        names = [each.name for each in given if each.kind in BY_POSITION]
        more = (f"argument_{n + 1}" for n in range(len(names), len(step["args"])))
        self.positional = [*names, *more][: len(step["args"])]

    @property
    def given(self) -> dict[str, Any]:
        return {**dict(zip(self.positional, self.step["args"], strict=True)), **self.step["kwargs"]}

    @property
    def defaults(self) -> dict[str, Any]:
        """Those of the parameters that were left out, and can be passed by name."""
        return {
            name: each.default
            for name, each in self.parameters.items()
            if name not in self.given
            and each.default is not each.empty
            and each.kind is not each.POSITIONAL_ONLY
        }

    def type_of(self, name: str) -> Any:
        """Return the type that a parameter is annotated with, if text can be read as one."""
        parameter = self.parameters.get(name)
        annotation = parameter.annotation if parameter else None
        if isinstance(annotation, str):
            named = set(annotation.replace(" ", "").split("|")) - {"None"}
            return next((kind for kind in READERS if named == {kind.__name__}), None)
        is_generic = typing.get_origin(annotation) in (list, set, tuple, dict)
        kinds = [k for k in typing.get_args(annotation) or [annotation] if k is not type(None)]
        is_plain = len(kinds) == 1 and not is_generic and any(kinds[0] is k for k in READERS)
        return kinds[0] if is_plain else None

    def edited(self, edits: Iterable[tuple[Path, Any]]) -> Step:
        """Return the step with other values. Raise LookupError or TypeError if one has no place."""
        values = deepcopy(self.given)
        for path, value in edits:
            if (name := str(path[0])) not in values and len(path) > 1:
                values[name] = deepcopy(self.defaults[name])
            put(values, path, value)
        args = [values.pop(name) for name in self.positional]
        return self.step | {"args": args, "kwargs": values}
