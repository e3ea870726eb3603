"""Has editors repair an existing Celery app's failed tasks in Mendery. Copy this file and adapt it.

It needs celery and standardwebhooks, and no Django. docs/elsewhere.md shows it in use.
"""

import inspect
import json
import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from celery import Celery, Task
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

logger = logging.getLogger(__name__)

PAUSES_BETWEEN_TRIES = (1, 5, 30)
MOST_REQUEST_BYTES = 30_000_000


class NeedsRepair(Exception):
    """Raise it to give editors a sentence of your own, beside the fields at fault."""

    def __init__(self, message: str, *at_fault: str) -> None:
        super().__init__(message)
        self.at_fault = list(at_fault)


@dataclass(frozen=True)
class Mendery:
    url: str
    pipeline: str
    token: str
    secret: str

    def repairable(self) -> type[Any]:
        """A base for tasks whose arguments are JSON values, and can be given by name."""
        mendery = self

        class Repairable(Task):  # type: ignore[type-arg]
            is_repairable = True

            def on_failure(
                self, exc: Exception, task_id: str, args: Any, kwargs: Any, einfo: Any
            ) -> None:
                failure = {
                    "task": self.name,
                    "message": str(exc) or type(exc).__name__,
                    "fields": dict(zip(inspect.signature(self.run).parameters, args, strict=False))
                    | kwargs,
                    "at_fault": getattr(exc, "at_fault", []),
                    "traceback": str(einfo),
                }
                mendery.report(task_id, failure, self.request.get("mendery") or {"key": task_id})

            def on_success(self, retval: Any, task_id: str, args: Any, kwargs: Any) -> None:
                if sent_back := self.request.get("mendery"):
                    mendery.report(task_id, None, sent_back)

        return Repairable

    def report(self, report_id: str, failure: dict[str, Any] | None, job: dict[str, str]) -> None:
        request = Request(
            f"{self.url}/api/v1/pipelines/{self.pipeline}/reports",
            json.dumps({"id": report_id, "failure": failure, **job}, default=str).encode(),
            {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"},
        )
        for pause in (*PAUSES_BETWEEN_TRIES, None):
            try:
                urlopen(request, timeout=20).close()
                return
            except OSError as error:
                if pause is None or (isinstance(error, HTTPError) and error.code < 500):
                    logger.error("Mendery did not take the report on %s: %s", report_id, error)
                    return
                time.sleep(pause)

    def receiver(self, app: Celery) -> Callable[..., Iterable[bytes]]:
        """A WSGI app that queues a task again, with the fields that Mendery sends back.

        Mendery repeats a request whose reply it did not get, so a task may run twice.
        """

        def receive(environ: dict[str, Any], start_response: Callable[..., Any]) -> list[bytes]:
            length = min(int(environ.get("CONTENT_LENGTH") or 0), MOST_REQUEST_BYTES)
            names = ("webhook-id", "webhook-timestamp", "webhook-signature")
            headers = {n: environ.get(f"HTTP_{n.upper().replace('-', '_')}", "") for n in names}
            try:
                data = Webhook(self.secret).verify(environ["wsgi.input"].read(length), headers)[
                    "data"
                ]
            except (WebhookVerificationError, ValueError):
                start_response("401 Unauthorized", [])
                return []
            task = app.tasks.get(data["task"])
            if task is None or not hasattr(task, "is_repairable"):
                start_response("404 Not Found", [])
                return []
            job: Any = {"key": data["key"], "ticket": data["ticket"]}
            task.apply_async(kwargs=data["fields"], headers={"mendery": job})
            start_response("204 No Content", [])
            return []

        return receive
