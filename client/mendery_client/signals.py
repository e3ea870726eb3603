"""Follows every task through Celery's signals, so that no task needs a base class."""

import sys
from dataclasses import dataclass
from typing import Any

from celery import current_task, signals, states
from celery.exceptions import TimeLimitExceeded

from mendery_client import canvas
from mendery_client.canvas import OWN_TASKS, STAMP, TRAIL, Signature
from mendery_client.classification import Verdict
from mendery_client.courier import DIED, REVOKED, TIMED_OUT, Courier
from mendery_client.journal import Entry
from mendery_client.runs import FIRST, NOT_RECORDED, Run
from mendery_client.watcher import WATCHERS, Attempt, Stamp, Watcher, watcher_of
from mendery_client.words import task_label

ENDINGS = {states.SUCCESS, states.FAILURE, states.RETRY, states.IGNORED, states.REJECTED}
COURIERS: list[Courier] = []


@dataclass
class Running:
    run: Run
    attempt: Attempt
    watcher: Watcher | None
    entry: Entry | None
    is_replaced: bool = False


def _running(task: Any) -> Running | None:
    return getattr(task.request, "mendery_running", None) if task else None


def _stamp_of(task: Any, request: Any) -> Stamp:
    """A task that passes its own headers on does not pass on its place in a re-run."""
    stamp = request.get(STAMP) or (request.headers or {}).get(STAMP) or {}
    return stamp if stamp.get("task", task.name) == task.name else {}


def _attempt(task: Any, request: Any, run: Run) -> Attempt:
    comes_again = bool(task.acks_late or getattr(task, "retry_on_worker_lost", False))
    return Attempt(task.name, request.id, _stamp_of(task, request), run.as_json(), comes_again)


@signals.task_prerun.connect
def began(task: Any, **_: Any) -> None:
    request = task.request
    if not WATCHERS or task.name.startswith(OWN_TASKS):
        return
    if request.is_eager and not hasattr(task, "mendery_watcher"):
        return  # Its caller gets the exception.
    run = Run.of(task, request)
    if request.chain:
        run.leave_trail(request.chain[-1])
    attempt = _attempt(task, request, run)
    watcher = watcher_of(task, attempt.stamp)
    entry = watcher.begin(attempt) if watcher and not request.is_eager else None
    request.mendery_running = Running(run, attempt, watcher, entry)


@signals.task_failure.connect
def failed(sender: Any, task_id: str, exception: BaseException, **_: Any) -> None:
    if (running := _running(sender)) is None:
        # This is the main process, and the task's own is dead or about to be.
        cause = TIMED_OUT if isinstance(exception, TimeLimitExceeded) else DIED
        for watcher in WATCHERS:
            watcher.journal.explain(task_id, cause)
    elif running.watcher:
        # Celery hands over a stand-in for an exception that it cannot pickle.
        running.watcher.raised(sender.app, running.attempt, sys.exception() or exception)


@signals.task_postrun.connect
def ended(task: Any, state: str | None, retval: Any, **_: Any) -> None:
    running = _running(task)
    if not running or not running.watcher:
        return
    watcher, attempt = running.watcher, running.attempt
    is_dropped = state == states.REJECTED and not retval.requeue
    try:
        if state == states.SUCCESS:
            watcher.passed(attempt)
        elif attempt.stamp and (
            is_dropped or (state == states.IGNORED and not running.is_replaced)
        ):
            message = f"{task_label(task.name)} gave up without a result, so nothing ran after it."
            watcher.failed(task.app, attempt, Verdict("task_error", message))
    finally:
        if running.entry:
            running.entry.close(is_settled=state in ENDINGS)


@signals.task_revoked.connect
def revoked(sender: Any, request: Any, **_: Any) -> None:
    stamp = _stamp_of(sender, request)
    watcher = watcher_of(sender, stamp)
    if not watcher or watcher.journal.explain(request.id, REVOKED) or not stamp:
        return
    # It never began. The courier reports it, since this process must not wait for anything.
    if entry := watcher.begin(_attempt(sender, request, Run.of(sender, request))):
        watcher.journal.explain(request.id, REVOKED)
        entry.close(is_settled=False)


@signals.before_task_publish.connect
def publishing(headers: dict[str, Any], body: Any, **_: Any) -> None:
    """Mark a task that the running one sends: its retry, its replacement, or other work."""
    running = _running(current_task)
    if not running or not isinstance(body, tuple):
        return
    own, request = running.attempt, current_task.request
    message = {"task": headers["task"], "options": {"task_id": headers["id"], "headers": headers}}
    following = [*(body[2].get("chain") or ()), *filter(None, [body[2].get("chord")])]
    tasks = [message, *(task for each in following for task in canvas.tasks_within(each))]
    if headers["id"] == own.task_id and headers["retries"] > request.retries:
        headers[TRAIL] = running.run.trail.as_header()
    elif any(task["options"].get("task_id") == own.task_id for task in tasks):
        running.is_replaced = True
        _hand_over(running, tasks)
        headers.update(message["options"]["headers"])
    elif not request.chord and headers.get(TRAIL) in (None, request.get(TRAIL)):
        headers[TRAIL] = FIRST


def _hand_over(running: Running, tasks: list[Signature]) -> None:
    """Give a replaced task's place to the one that has taken its id."""
    own, trail = running.attempt, running.run.trail.without_start(NOT_RECORDED)
    canvas.add_header(tasks[0], TRAIL, trail.as_header())
    for task in tasks if own.stamp else ():
        is_heir = task["options"].get("task_id") == own.task_id
        place = {} if is_heir else {"parts": 0}
        if is_heir or "position" in own.stamp:
            canvas.add_header(task, STAMP, own.stamp | place | {"task": task["task"]})


@signals.worker_ready.connect
def ready(sender: Any, **_: Any) -> None:
    COURIERS[:] = [Courier(sender.app, watcher) for watcher in WATCHERS]
    for courier in COURIERS:
        courier.start()


@signals.worker_shutdown.connect
def stopped(**_: Any) -> None:
    while COURIERS:
        COURIERS.pop().stop()
