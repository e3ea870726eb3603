"""What a team's code calls."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from celery import Celery, Task

from mendery_client import signals as signals  # Importing it connects them.
from mendery_client.classification import Kind, Test
from mendery_client.descriptions import Descriptions, Naming
from mendery_client.journal import Journal
from mendery_client.outbox import Outbox
from mendery_client.receiver import receiver
from mendery_client.reports import Reports
from mendery_client.secrets import Seal
from mendery_client.server import Server
from mendery_client.watcher import Watcher
from mendery_client.words import digest

DEFAULT_SPOOL = "~/.local/state/mendery-client"


@dataclass(frozen=True)
class Mendery:
    """One pipeline in Mendery, and the tasks that report to it."""

    url: str
    pipeline: str
    token: str = field(repr=False)
    secret: str = field(default="", repr=False)
    """Only `receiver` needs it."""
    _: KW_ONLY
    spool: str | os.PathLike[str] = ""
    """Where reports wait while Mendery is down."""
    every: float = 3
    """The seconds between two times that a worker asks for re-runs."""
    old_tokens: Sequence[str] = field(default=(), repr=False)
    """They open the hidden arguments of jobs that were reported before the token was replaced."""

    def watch(self, app: Celery, *, ignore: Sequence[str] = ()) -> None:
        """Report the failures of all the app's tasks, but those whose names match `ignore`."""
        if urlsplit(self.url).scheme not in ("http", "https"):
            raise ValueError(f"Mendery's address must start with https:// or http://: {self.url!r}")
        self._watcher.ignored[app] = (ignore,) if isinstance(ignore, str) else tuple(ignore)
        self._watcher.enlist()

    def describe(
        self,
        tasks: str | Any = "*",
        *,
        key: Naming | None = None,
        title: Naming | None = None,
        link: Naming | None = None,
        record: Any = None,
        record_id: str | None = None,
        fields: Sequence[str] | None = None,
        labels: Mapping[str, str] | None = None,
        hidden: Sequence[str] | None = None,
        shown: Sequence[str] | None = None,
        read_only: Sequence[str] | None = None,
        types: Mapping[str, Callable[[Any], Any]] | None = None,
        safe_to_repeat: bool | None = None,
    ) -> None:
        """Say how a task, or those that match a pattern, are shown and re-run."""
        said = {n: v for n, v in locals().items() if v is not None and n not in ("self", "tasks")}
        self._watcher.reports.descriptions.add(
            tasks if isinstance(tasks, str) else tasks.name, said
        )

    def classify(self, errors: Test, kind: Kind) -> None:
        """Say who must act on the exceptions of a class, or on those that a function accepts."""
        self._watcher.classifier.add(errors, kind)

    def repairable(self) -> type[Any]:
        """Return a base for tasks of which every failure is a new job, for an editor."""
        self._watcher.enlist()

        class Repairable(Task):  # type: ignore[type-arg]
            is_repairable = True
            mendery_watcher = self._watcher

        return Repairable

    def report(self, report_id: str, failure: dict[str, Any] | None, job: dict[str, str]) -> None:
        """Send a report of your own making."""
        self._watcher.enlist()
        body = json.dumps({"id": report_id, "failure": failure, **job}, default=str)
        self._watcher.outbox.send(json.loads(body))

    def receiver(self, app: Celery) -> Callable[..., Iterable[bytes]]:
        """Return a WSGI app that queues the re-runs which Mendery's signed webhook brings."""
        return receiver(app, self._watcher, self.secret)

    @cached_property
    def _watcher(self) -> Watcher:
        root = Path(self.spool or os.environ.get("MENDERY_SPOOL") or DEFAULT_SPOOL).expanduser()
        spool = root.absolute() / f"{self.pipeline}-{digest(self.url.rstrip('/'))[:8]}"
        server = Server(self.url, self.pipeline, self.token)
        reports = Reports(Descriptions(), Seal([self.token, *self.old_tokens]))
        return Watcher(
            server, Outbox(server, spool), Journal(spool / "running"), reports, self.every
        )
