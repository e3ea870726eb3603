"""The two tasks by which a worker carries out what an editor has asked for."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from typing import Any
from uuid import uuid4

from celery import Celery, shared_task

from mendery_client import canvas
from mendery_client.canvas import GO_ON, OWN_TASKS, ROUTING, STAMP, TRAIL, Step
from mendery_client.corrections import RecordChanged, Refusal, correct
from mendery_client.naming import work_of
from mendery_client.reports import Resume
from mendery_client.runs import Run, Trail, loads
from mendery_client.server import Refused, Unavailable
from mendery_client.watcher import Attempt, Stamp, Watcher, watcher_of
from mendery_client.words import listed

logger = logging.getLogger("mendery_client")

START = f"{OWN_TASKS}start"
SECONDS_BETWEEN_CLAIMS = 10
OPTIONS: dict[str, Any] = {"bind": True, "acks_late": False, "ignore_result": True, "typing": False}


def queue(app: Celery, watcher: Watcher, message: dict[str, Any]) -> None:
    """Have a re-run started by a worker that would also run its task."""
    resume = watcher.reports.read_resume(message["resume"]) if message.get("resume") else None
    first = next(canvas.tasks_of(resume.run.steps)) if resume else {"task": message["task"]}
    options = _route(app, first) | {"kwargsrepr": f"<ticket {message['ticket']}>"}
    app.tasks[START].apply_async(
        (), {"pipeline": watcher.server.pipeline, "message": message}, **options
    )


@shared_task(name=START, max_retries=None, **OPTIONS)
def start(self: Any, pipeline: str, message: dict[str, Any], claim: str = "") -> None:
    stamp = {"pipeline": pipeline, "key": message["key"], "ticket": message["ticket"]}
    watcher = _watcher(self, stamp)
    claim = claim or f"{self.request.hostname} {uuid4().hex}"[-200:]
    try:
        watcher.server.post("reruns/start", {"ticket": stamp["ticket"], "by": claim})
    except Refused as error:
        logger.info("The re-run %s is not started here (%s).", stamp["ticket"], error)
        return
    except Unavailable as error:
        # Mendery may have said yes unheard, and then only the same claim is told so again.
        kwargs = {"pipeline": pipeline, "message": message, "claim": claim}
        again = {"kwargs": kwargs, "kwargsrepr": self.request.kwargsrepr}
        raise self.retry(exc=error, countdown=SECONDS_BETWEEN_CLAIMS, **again) from None
    attempt = Attempt(message["task"], self.request.id, stamp)
    with _reporting(self.app, watcher, attempt):
        if message.get("resume"):
            _resume(self.app, watcher, attempt, message)
        else:
            _start_alone(self.app, watcher, stamp, message)


@shared_task(name=GO_ON, **OPTIONS)
def go_on(self: Any, *result: Any, steps: list[Step], trail: str, stamp: Stamp, stop: bool) -> None:
    """Stand in a chain before a step that must wait, or whose arguments were corrected."""
    run = Run([canvas.given(steps[0], result), *steps[1:]], Trail(**loads(trail)))
    watcher, attempt = (
        _watcher(self, stamp),
        Attempt(run.task, self.request.id, stamp, run.as_json()),
    )
    with _reporting(self.app, watcher, attempt):
        if stop:
            call = watcher.reports.call(self.app, run, watcher.reports.form(self.app, run))
            watcher.tell(attempt, {"stopped_before": call})
        else:
            _send(self.app, watcher, _edited(self.app, watcher, run), stamp, stop=False)


def _watcher(task: Any, stamp: Stamp) -> Watcher:
    if (watcher := watcher_of(task, stamp)) is None:
        raise LookupError(f"This worker's app does not report to the pipeline {stamp['pipeline']}.")
    return watcher


@contextmanager
def _reporting(app: Celery, watcher: Watcher, attempt: Attempt) -> Iterator[None]:
    """Whatever ends the block early, the job hears of it."""
    entry, is_settled = watcher.begin(attempt), False
    try:
        try:
            yield
        except Refusal as refusal:
            watcher.failed(app, attempt, refusal.verdict)
        except Exception as error:
            logger.exception("The re-run %s has failed.", attempt.stamp["ticket"])
            watcher.raised(app, attempt, error)
        is_settled = True
    finally:
        if entry:
            entry.close(is_settled=is_settled)


def _start_alone(app: Celery, watcher: Watcher, stamp: Stamp, message: dict[str, Any]) -> None:
    """Start a task that was reported with its fields alone, as by `Mendery.report`."""
    if (task := app.tasks.get(message["task"])) is None or not watcher.covers(task):
        raise Refusal(f"The app has no task {message['task']} that can be re-run.")
    headers: dict[str, Any] = {STAMP: stamp | {"task": task.name}}
    task.apply_async(kwargs=message["fields"], headers=headers)


def _resume(app: Celery, watcher: Watcher, attempt: Attempt, message: dict[str, Any]) -> None:
    resume = _checked(app, watcher.reports.read_resume(message["resume"]), message["scope"])
    run, trail = resume.run, resume.run.trail
    try:
        corrected = correct(*watcher.reports.arguments(app, run), resume, message["edits"])
    except RecordChanged as refusal:
        failure = watcher.reports.failure(app, run, refusal.verdict, resume.missing)[1]
        watcher.tell(attempt, {"failure": failure | {"refused": True}})
        return
    edits = [(field.path, value) for field, value in corrected]
    if edits:
        trail = replace(trail, work=trail.work or work_of(run))
        for other in watcher.reports.others(app, run):
            other.correct(corrected)
        earlier = trail.edits.get(str(run.position), [])
        trail = replace(trail, edits=trail.edits | {str(run.position): [*earlier, *edits]})
    if message["scope"] == "job" and run.position:
        run = Run(trail.start, replace(trail, done=[]))
        run = _edited(app, watcher, run)
    elif edits:
        first = watcher.reports.arguments(app, run)[1].edited(edits)
        run = Run([first, *run.steps[1:]], trail)
    _send(app, watcher, run, attempt.stamp, stop=message["scope"] == "step")


def _checked(app: Celery, resume: Resume | None, scope: str) -> Resume:
    if resume is None:
        raise Refusal(
            "Its hidden arguments were sealed with an earlier token. An engineer must give the "
            "client that one in old_tokens."
        )
    run = resume.run
    if scope == "job" and run.position and not run.trail.start:
        raise Refusal(run.trail.why_no_start)
    steps = [*run.steps, *(run.trail.start if scope == "job" else [])]
    if unknown := canvas.unknown_tasks(app, steps):
        raise Refusal(f"The app has no task {listed(unknown)}.")
    return resume


def _edited(app: Celery, watcher: Watcher, run: Run) -> Run:
    """Make again the corrections that were made at this step of the chain."""
    edits = run.trail.edits.get(str(run.position), [])
    try:
        first = watcher.reports.arguments(app, run)[1].edited(edits)
    except (LookupError, TypeError):
        raise Refusal(
            "The task before it has given it other fields this time, and a correction has no "
            "place in them. Check the fields, and re-run from here."
        ) from None
    return replace(run, steps=[first, *run.steps[1:]])


def _send(app: Celery, watcher: Watcher, run: Run, stamp: Stamp, *, stop: bool) -> None:
    """Send the steps as one chain, up to the first that has to wait or to be corrected."""
    total = len(run.steps)
    is_break = (stop or str(run.position + n) in run.trail.edits for n in range(1, total))
    count = next((n for n, found in enumerate(is_break, 1) if found), total)
    steps, later = deepcopy(run.steps[:count]), run.steps[count:]
    for index, step in enumerate(steps):
        endings, position = canvas.endings(step), run.position + index
        for part, task in enumerate(canvas.tasks_of([step])):
            parts = len(endings) if any(task is each for each in endings) else 0
            place = {"position": position, "part": part, "parts": parts, "last": index + 1 == total}
            task["headers"][STAMP] = stamp | place | {"task": task["task"]}
    signature = canvas.signature_of(app, steps + _break(app, run, count, stamp, stop, later))
    for task, before in canvas.openings(signature, []):
        canvas.add_header(task, TRAIL, run.trail.after(before).as_header())
    signature.apply_async()


def _break(
    app: Celery, run: Run, count: int, stamp: Stamp, stop: bool, later: list[Step]
) -> list[Step]:
    if not later:
        return []
    trail = run.trail.after(run.steps[:count]).as_header()
    kwargs = {"steps": later, "trail": trail, "stamp": stamp, "stop": stop}
    options = _route(app, next(canvas.tasks_of(later))) | {"kwargsrepr": "<the rest of a chain>"}
    return [canvas.new_step(GO_ON, kwargs, options)]


def _route(app: Celery, step: Step) -> dict[str, Any]:
    """Return the options that send a message to where the task's own would go."""
    task = app.tasks.get(step["task"])
    declared = {name: getattr(task, name, None) for name in ROUTING} | step.get("options", {})
    options = {name: declared[name] for name in ROUTING if declared[name] is not None}
    if options.keys() <= {"priority"}:
        route = app.amqp.router.route({}, step["task"], step.get("args", ()), step.get("kwargs"))
        options["queue"] = route["queue"].name
    return options
