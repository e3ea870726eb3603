"""The thread in a worker's main process that talks to Mendery while the tasks get on."""

import logging
import sys
import threading
from collections.abc import Callable

from celery import Celery

from mendery_client import reruns
from mendery_client.classification import Verdict
from mendery_client.journal import Orphan
from mendery_client.outbox import PATIENCE_OF_A_TASK, PAUSES_BETWEEN_TRIES
from mendery_client.runs import loads
from mendery_client.server import Refused, Unavailable
from mendery_client.watcher import Attempt, Watcher
from mendery_client.words import task_label

logger = logging.getLogger("mendery_client")

DIED, TIMED_OUT, REVOKED = "died", "timed out", "revoked"
ENDINGS = {
    DIED: ("worker_lost", "The worker stopped while it ran {task}."),
    TIMED_OUT: ("timeout", "{task} was stopped at its time limit."),
    REVOKED: ("task_error", "{task} was revoked or had expired, so nothing ran after it."),
}
SECONDS_FOR_A_CAUSE = 2
SECONDS_FOR_A_LATE_CAUSE = 60
"""Celery takes up to ten seconds to declare a process lost."""
MOST_RERUNS_AT_ONCE = 50


class Courier(threading.Thread):
    def __init__(self, app: Celery, watcher: Watcher) -> None:
        super().__init__(name="mendery-courier", daemon=True)
        self.app, self.watcher, self._stopping = app, watcher, threading.Event()

    def run(self) -> None:
        server, failures = self.watcher.server, 0
        logger.info("Failed tasks are reported to %s at %s.", server.pipeline, server.url)
        while not self._stopping.is_set():
            failures = 0 if self.round() else min(failures + 1, len(PAUSES_BETWEEN_TRIES))
            self._stopping.wait(
                PAUSES_BETWEEN_TRIES[failures - 1] if failures else self.watcher.every
            )

    def stop(self) -> None:
        """Make one last, short try, since this machine may not come back."""
        self._stopping.set()
        self.watcher.outbox.deliver(PATIENCE_OF_A_TASK)

    def round(self) -> bool:
        """Do all that is due, and say whether Mendery has answered."""
        _guarded(self._report_orphans)
        _guarded(self.watcher.outbox.keep_counts)
        return bool(_guarded(self.watcher.outbox.deliver) and _guarded(self._collect))

    def _collect(self) -> bool:
        try:
            due = self.watcher.server.post("reruns/collect", {"most": MOST_RERUNS_AT_ONCE})
        except (Unavailable, Refused) as error:
            logger.warning("Mendery cannot be asked for re-runs (%s).", error)
            return False
        for message in due["items"]:
            _guarded(lambda: reruns.queue(self.app, self.watcher, message))  # noqa: B023
        return True

    def _report_orphans(self) -> None:
        for orphan in self.watcher.journal.orphans():
            if orphan.cause or orphan.seconds_known >= SECONDS_FOR_A_CAUSE:
                self._report(orphan)

    def _report(self, orphan: Orphan) -> None:
        try:
            attempt = Attempt(**loads(orphan.text))
        except ValueError:
            logger.error("A task was running when this machine stopped, and its note is lost.")
            return orphan.settle()
        if attempt.comes_again and not orphan.cause:
            return orphan.settle() if orphan.seconds_known > SECONDS_FOR_A_LATE_CAUSE else None
        if attempt.stamp or orphan.cause != REVOKED:
            code, sentence = ENDINGS[orphan.cause or DIED]
            verdict = Verdict(code, sentence.format(task=task_label(attempt.task)))
            self.watcher.failed(self.app, attempt, verdict)
            if records := sys.modules.get("mendery_client.records"):
                records.close_connections()  # The next worker process is forked from this one.
        return orphan.settle()


def _guarded(work: Callable[[], object]) -> object:
    try:
        return work()
    except Exception:
        logger.exception("The client of Mendery has failed, and will try again.")
        return False
