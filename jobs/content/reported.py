"""What a system that runs elsewhere has said about the task at which a job stands."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from jobs.content.fields import TASK
from jobs.values import Fields, is_web_address

HAND_BACK, OUTCOME = STEPS_ELSEWHERE = ("hand_back", "outcome")
"""Mendery's own steps for such a job. The system's tasks run between the two."""

TaskName = Annotated[str, Field(min_length=1, max_length=300)]
Sentence = Annotated[str, Field(max_length=1000)]


def _link(url: str) -> str:
    if url and not is_web_address(url):
        raise ValueError("must be an address such as https://example.com/admin/")
    return url


class Chain(BaseModel):
    """The chain that a task is part of, and what a re-run can do with it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    steps: Annotated[list[Annotated[list[TaskName], Field(min_length=1)]], Field(min_length=1)]
    """In order. A step with several tasks is a group or a chord."""
    position: Annotated[int, Field(ge=0)] = 0
    """The step of this task. Those before it have passed."""
    variant: Annotated[str, Field(max_length=64)] = ""
    """The same for two failures of which either's re-run would do the other's work."""
    title: Sentence = ""
    link: Annotated[str, Field(max_length=2000), AfterValidator(_link)] = ""
    labels: dict[str, Sentence] = {}
    help: dict[str, Sentence] = {}
    read_only: list[str] = []
    long: list[str] = []
    """The fields that take several lines, however short their values are."""
    choices: dict[str, list[tuple[Sentence, Sentence]]] = {}
    """All the values that a field may have, each with its label."""
    hidden: list[Sentence] = []
    """The labels of the arguments that the system keeps to itself."""
    record: Sentence = ""
    """What a correction is saved to, if that is not the task's arguments alone."""
    safe_to_repeat: bool = False
    left_out: Sentence = ""
    """What a re-run will not run."""
    cannot_rerun: Sentence = ""
    cannot_restart: Sentence = ""
    """Why the chain cannot be run from its start."""

    @model_validator(mode="after")
    def _within_the_steps(self) -> Self:
        if self.position >= len(self.steps):
            raise ValueError("must have a position among its steps")
        return self


class Task(BaseModel):
    name: str
    names: dict[str, str]
    """The system's own name for each field."""
    order: list[str] = []
    """Of the fields, which a stored mapping does not keep."""
    chain: Chain | None = None
    """None if only the task and its fields were reported."""

    @classmethod
    def of(cls, source: Fields) -> Self | None:
        return cls.model_validate(source[TASK]) if TASK in source else None

    @property
    def in_order(self) -> list[str]:
        return self.order or sorted(self.names)

    @property
    def editable(self) -> list[str]:
        """The fields that can be sent back."""
        return [name for name in self.in_order if not (self.chain and name in self.chain.read_only)]


def step_of(task: str) -> str:
    """Return the step that a task's attempts are recorded under. No step of ours has a dot."""
    name = re.sub(r"[:\s]", "_", task)
    return name[-60:] if "." in name[-60:] else f"task.{name[-55:]}"


def is_task_step(step: str) -> bool:
    return "." in step


def with_place(field: str, place: str) -> str:
    """Join the field at fault and the place in the code, which together tell causes apart."""
    return f"{field[: 99 - len(place)]}@{place}" if place else field


def field_and_place(joined: str) -> tuple[str, str]:
    field, _, place = joined.partition("@")
    return field, place
