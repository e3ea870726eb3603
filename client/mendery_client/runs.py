"""A task, with the chain before and after it: all that is needed to run it again.

Celery tells a task only what follows it. So each task leaves a trail, in a header of the next one.
"""

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from kombu.utils import json as kombu_json

from mendery_client import canvas
from mendery_client.canvas import TRAIL, Signature, Step
from mendery_client.words import listed, task_label

FIRST = "first"
"""The trail of a task that another has started, but not as its successor."""
LARGEST_START = 32_000  # In bytes. RabbitMQ takes 128 kB for all the headers of a message.

NOT_RECORDED = "The start of its chain was not recorded, so it cannot be run from there."
TOO_LARGE = "The input of its chain was too large to record, so it cannot be run from the start."
HAS_GROUPS = "A chain with a group in it cannot be run from the start."
NOT_JSON = "Its arguments cannot be written as JSON, so it cannot be re-run from here."

Path = tuple[str | int, ...]


def dumps(value: Any) -> str:
    """Write JSON as Celery does, so that dates, decimals and UUIDs come back as they were."""
    return str(kombu_json.dumps(value))


def loads(text: str | bytes) -> Any:
    return kombu_json.loads(text)


@dataclass(frozen=True)
class Trail:
    done: list[list[str]] = field(default_factory=list)
    """The names of the tasks in each earlier step."""
    start: list[Step] = field(default_factory=list)
    """The whole chain, as it was first sent."""
    why_no_start: str = NOT_RECORDED
    edits: dict[str, list[tuple[Path, Any]]] = field(default_factory=dict)
    """People's corrections of arguments, by position, to make again in a run from the start."""
    left_out: str = ""
    work: list[str] = field(default_factory=list)
    """What told the chain from others, before any correction."""

    def after(self, steps: list[Step]) -> Self:
        return replace(self, done=[*self.done, *map(canvas.names_of, steps)])

    def without_start(self, why: str) -> Self:
        return replace(self, start=[], edits={}, why_no_start=why)

    def as_header(self) -> str:
        try:
            if len(dumps([self.start, self.edits])) <= LARGEST_START:
                return dumps(asdict(self))
        except (TypeError, ValueError):
            return self.without_start(NOT_RECORDED).as_header()
        return self.without_start(TOO_LARGE).as_header()


@dataclass(frozen=True)
class Run:
    steps: list[Step]
    """The task, with all its arguments, and then those that follow it."""
    trail: Trail = field(default_factory=Trail)
    cannot_rerun: str = ""

    @classmethod
    def of(cls, task: Any, request: Any) -> Self:
        own = task.signature_from_request(request)
        following = list(reversed(request.chain or ()))
        steps, header = canvas.steps_of([own, *following]), request.get(TRAIL)
        if header and header != FIRST:
            trail = Trail(**loads(header))
        elif header or not request.parent_id:
            trail = Trail(start=steps, why_no_start="")
        else:
            trail = Trail()
        last = list(canvas.tasks_within(following[-1]))[-1] if following else own
        if is_member := any(each["options"].get("group_id") for each in (own, last)):
            is_member = not (following and "group" in steps[-1]) or bool(request.group)
        if is_member:
            trail = replace(
                trail, left_out=_left_out(request.chord or last["options"].get("chord"))
            )
        if (is_member and trail.done) or any("group" in step for step in steps):
            trail = trail.without_start(HAS_GROUPS)
        return cls(steps, trail)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(data["steps"], Trail(**data["trail"]), data["cannot_rerun"])

    def as_json(self) -> dict[str, Any]:
        """Return a copy, which the task cannot change by changing its arguments."""
        whole = {"steps": self.steps, "trail": vars(self.trail), "cannot_rerun": self.cannot_rerun}
        try:
            return dict(loads(dumps(whole)))
        except (TypeError, ValueError):
            readable = json.dumps(whole | {"cannot_rerun": NOT_JSON}, default=repr, skipkeys=True)
            return dict(json.loads(readable))

    @property
    def task(self) -> str:
        return canvas.names_of(self.steps[0])[0]

    @property
    def position(self) -> int:
        return len(self.trail.done)

    @property
    def names(self) -> list[list[str]]:
        return self.trail.after(self.steps).done

    def leave_trail(self, successor: Signature) -> None:
        for task, before in canvas.openings(successor, self.steps[:1]):
            canvas.add_header(task, TRAIL, self.trail.after(before).as_header())


def _left_out(body: Signature | None) -> str:
    sentence = "This task is one of a group. A re-run does not run the group's other tasks"
    if not body:
        return f"{sentence}."
    later = canvas.steps_of([body, *reversed(body["options"].get("chain") or ())])
    names = [task["task"] for task in canvas.tasks_of(later)]
    waiting = listed(map(task_label, list(filter(canvas.is_the_teams, names)) or names))
    return (
        f"{sentence}, nor what was waiting for the whole group: {waiting} will not run unless an "
        "engineer starts the group again."
    )
