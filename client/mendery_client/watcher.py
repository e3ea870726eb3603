"""One pipeline's part of a process: which tasks it covers, and what it reports on them."""

import logging
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any
from uuid import uuid4

from celery import Celery

from mendery_client import canvas
from mendery_client.classification import Classifier, Verdict, for_an_editor
from mendery_client.journal import Entry, Journal
from mendery_client.outbox import Outbox
from mendery_client.reports import Reports, fault
from mendery_client.runs import Run, dumps
from mendery_client.server import Server

logger = logging.getLogger("mendery_client")

WATCHERS: list["Watcher"] = []
"""Those in use in this process, the newest first."""

Stamp = dict[str, Any]
"""The header of a task in a re-run: the job's `key`, the `ticket`, and the task's place."""


@dataclass(frozen=True)
class Attempt:
    """One execution of a task, as JSON, taken before the task could change its arguments."""

    task: str
    task_id: str
    stamp: Stamp
    run: dict[str, Any] | None = None
    """None for the start of a re-run, at which no task has run yet."""
    comes_again: bool = False
    """The broker delivers it again if its worker dies."""
    id: str = field(default_factory=lambda: uuid4().hex)


@dataclass(eq=False)
class Watcher:
    server: Server
    outbox: Outbox
    journal: Journal
    reports: Reports
    every: float
    classifier: Classifier = field(default_factory=Classifier)
    ignored: dict[Celery, tuple[str, ...]] = field(default_factory=dict)
    """By watched app."""

    def enlist(self) -> None:
        if self not in WATCHERS:
            WATCHERS.insert(0, self)

    def covers(self, task: Any) -> bool:
        if watcher := getattr(task, "mendery_watcher", None):
            return watcher is self
        patterns = self.ignored.get(task.app, ("*",))
        return canvas.is_the_teams(task.name) and not any(
            fnmatchcase(task.name, p) for p in patterns
        )

    def begin(self, attempt: Attempt) -> Entry | None:
        return self.journal.open(attempt.task_id, dumps(vars(attempt)))

    def passed(self, attempt: Attempt) -> None:
        stamp = attempt.stamp
        if "position" in stamp:
            place = {name: stamp[name] for name in ("position", "part", "parts", "last")}
            self.tell(attempt, {"passed": {"task": attempt.task, **place}})
        elif stamp:
            self.tell(attempt, {})
        else:
            self.outbox.count_success(attempt.task)

    def raised(self, app: Celery, attempt: Attempt, error: BaseException) -> None:
        try:
            if hasattr(app.tasks.get(attempt.task), "mendery_watcher") and attempt.run:
                verdict = for_an_editor(error)
            else:
                verdict = self.classifier.judge(attempt.task, error)
        except Exception:
            logger.exception("The failure of %s cannot be classified.", attempt.task)
            verdict = Verdict("task_error", f"It stopped on a {type(error).__name__}.")
        self.failed(app, attempt, verdict)

    def failed(self, app: Celery, attempt: Attempt, verdict: Verdict) -> None:
        """With no run in the attempt, it is the re-run itself that is refused."""
        key, failure = attempt.task_id, None
        if attempt.run:
            try:
                chosen, failure = self.reports.failure(app, Run.from_json(attempt.run), verdict)
                key = key if hasattr(app.tasks.get(attempt.task), "mendery_watcher") else chosen
            except Exception:
                logger.exception("%s is reported without its arguments.", attempt.task)
                failure = self.reports.bare_failure(attempt.task, verdict)
        else:
            said = fault(verdict, dict(verdict.at_fault), [])
            failure = {"task": attempt.task, "fields": {}, "refused": True} | said
        self.tell(attempt, {"key": attempt.stamp.get("key", key), "failure": failure})

    def tell(self, attempt: Attempt, what: dict[str, Any]) -> None:
        job = {name: attempt.stamp[name] for name in ("key", "ticket") if name in attempt.stamp}
        self.outbox.send({"id": attempt.id, "failure": None, **job, **what})


def watcher_of(task: Any, stamp: Stamp) -> Watcher | None:
    """A task in a re-run reports to that re-run's pipeline, whether it is watched or not."""
    candidates = [w for w in WATCHERS if stamp.get("pipeline") in (None, w.server.pipeline)]
    covering = (each for each in candidates if each.covers(task))
    return next(covering, candidates[0] if candidates and "pipeline" in stamp else None)
