"""Where the engine finds steps and connectors, so that it imports none."""

from collections.abc import Callable
from typing import Any, TypeVar

from jobs.sdk.connector import Connector
from jobs.sdk.context import StepContext
from jobs.sdk.steps import Outputs, Step

STEPS: dict[str, Step] = {}
CONNECTORS: dict[str, type[Connector]] = {}

Run = TypeVar("Run", bound=Callable[[StepContext], Outputs])
Kind = TypeVar("Kind", bound=type[Connector])


def register_step(declared: Step) -> None:
    if declared.name in STEPS:
        raise ValueError(f"There is already a step named {declared.name}.")
    STEPS[declared.name] = declared


def step(name: str, **declarations: Any) -> Callable[[Run], Run]:
    """Register a function as a step. The keywords are the fields of `Step`."""

    def register(run: Run) -> Run:
        register_step(Step(name=name, run=run, **declarations))
        return run

    return register


def connector(kind: Kind) -> Kind:
    CONNECTORS[kind.kind] = kind
    return kind
