"""Reads Celery's signatures into plain steps, and makes new signatures of them.

A step is one task, `{"task": ...}`, or a group, `{"group": [[step, ...], ...]}`, of which each
member is a chain. A chord is a group and the step after it. A step keeps none of the ids of the run
that it came from.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import celery

Step = dict[str, Any]
Signature = dict[str, Any]

OWN_TASKS = "mendery_client."
GO_ON = f"{OWN_TASKS}go_on"
TRAIL, STAMP = "mendery_trail", "mendery"
"""The headers that say where a task is in its chain, and which re-run it is part of."""

ROUTING = ("queue", "exchange", "routing_key", "priority")
SHOWN_AS = ("argsrepr", "kwargsrepr")
KEPT_OPTIONS = (*ROUTING, "countdown", "time_limit", "soft_time_limit", "ignore_result", *SHOWN_AS)
CALLBACKS = ("link", "link_error")
HEADERS_OF_ONE_RUN = {TRAIL, STAMP, "stamps", "stamped_headers", "redelivered", "compression"}
NO_PARTS: list[Signature] = []


def steps_of(signatures: Iterable[Signature]) -> list[Step]:
    return [step for each in signatures for step in _steps_of(each)]


def _steps_of(signature: Signature) -> list[Step]:
    parts, kind = _parts_of(signature), signature.get("subtask_type")
    if kind == "group":
        members = [member for part in parts if (member := _steps_of(part))]
        return [{"group": members}] if members else []
    if parts is not NO_PARTS:
        return steps_of(parts)
    if signature["task"] == GO_ON:
        return list(signature["kwargs"]["steps"])
    given = signature.get("options") or {}
    options = {name: given[name] for name in KEPT_OPTIONS if given.get(name) is not None}
    headers = {n: v for n, v in (given.get("headers") or {}).items() if n not in HEADERS_OF_ONE_RUN}
    step = {"task": signature["task"], "options": options, "headers": headers}
    step |= {"args": list(signature["args"] or ()), "kwargs": dict(signature["kwargs"] or {})}
    step |= {name: [_steps_of(each) for each in _listed(given.get(name))] for name in CALLBACKS}
    return [step | {"immutable": bool(signature.get("immutable"))}]


def new_step(task: str, kwargs: dict[str, Any], options: dict[str, Any]) -> Step:
    step = {"task": task, "args": [], "kwargs": kwargs, "options": options, "headers": {}}
    return step | {"immutable": False} | {name: [] for name in CALLBACKS}


def _parts_of(signature: Signature) -> list[Signature]:
    kwargs = signature.get("kwargs") or {}
    match signature.get("subtask_type"):
        case "chain" | "group":
            return _listed(kwargs["tasks"])
        case "chord":
            header = {"subtask_type": "group", "kwargs": {"tasks": kwargs["header"]}}
            is_group = isinstance(kwargs["header"], Mapping)
            return [kwargs["header"] if is_group else header, *_listed(kwargs["body"])]
    return NO_PARTS


def _listed(given: Any) -> list[Signature]:
    return [given] if isinstance(given, dict) else list(given or ())


def tasks_within(signature: Signature) -> Iterator[Signature]:
    """Yield the signatures of single tasks, as they are, so that their options can be changed."""
    if (parts := _parts_of(signature)) is NO_PARTS:
        yield signature
    for part in parts:
        yield from tasks_within(part)


def openings(signature: Signature, before: list[Step]) -> Iterator[tuple[Signature, list[Step]]]:
    """Yield the tasks that no single task comes just before, each with the steps before it."""
    parts, kind = _parts_of(signature), signature.get("subtask_type")
    if parts is NO_PARTS:
        yield signature, before
    for index, part in enumerate(parts[:1] if kind == "chain" else parts):
        yield from openings(part, before + (steps_of(parts[:index]) if kind == "chord" else []))


def add_header(signature: Signature, name: str, value: object) -> None:
    """Give a task a header, unless it has it."""
    options = signature.setdefault("options", {})
    options["headers"] = {name: value} | (options.get("headers") or {})


def tasks_of(steps: Iterable[Step], *, callbacks: bool = False) -> Iterator[Step]:
    for step in steps:
        if "group" not in step:
            yield step
        linked = [each for name in CALLBACKS for each in step.get(name, ())] if callbacks else []
        for chain in (*step.get("group", ()), *linked):
            yield from tasks_of(chain, callbacks=callbacks)


def names_of(step: Step) -> list[str]:
    return list(dict.fromkeys(task["task"] for task in tasks_of([step])))


def endings(step: Step) -> list[Step]:
    """Return the tasks that must pass for a step to have passed."""
    if "group" in step:
        return [task for member in step["group"] for task in endings(member[-1])]
    return [step]


def given(step: Step, result: Iterable[Any]) -> Step:
    """Return a step with the result of the one before it, as a chain would hand that on."""
    if "group" in step:
        return {"group": [[given(first, result), *rest] for first, *rest in step["group"]]}
    return step if step["immutable"] else step | {"args": [*result, *step["args"]]}


def signature_of(app: celery.Celery, steps: list[Step]) -> Any:
    signatures = [_signature_of(app, step) for step in steps]
    return signatures[0] if len(signatures) == 1 else celery.chain(*signatures, app=app)


def _signature_of(app: celery.Celery, step: Step) -> Any:
    if "group" in step:
        return celery.group([signature_of(app, member) for member in step["group"]], app=app)
    options = {name: value for name, value in step["options"].items() if name in KEPT_OPTIONS}
    for name in CALLBACKS:
        if step[name]:
            options[name] = [signature_of(app, chain) for chain in step[name]]
    return app.tasks[step["task"]].signature(
        step["args"],
        step["kwargs"],
        immutable=step["immutable"],
        headers=step["headers"],
        **options,
    )


def is_the_teams(task: str) -> bool:
    return not task.startswith(("celery.", OWN_TASKS))


def unknown_tasks(app: celery.Celery, steps: Iterable[Step]) -> list[str]:
    """Return the names that a re-run may not start."""
    names = (task["task"] for task in tasks_of(steps, callbacks=True))
    return [name for name in names if name not in app.tasks or not is_the_teams(name)]
