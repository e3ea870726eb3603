"""Celery messages as files in a folder, for an installation with no broker.

Kombu's own filesystem transport creates a message's file before it writes it, and a worker that
reads the empty file dies.
"""

import time
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any
from uuid import uuid4

from django.conf import settings
from kombu.transport import virtual
from kombu.utils.json import dumps, loads

MOST_MESSAGES = 500  # They are hints, and with no worker they would pile up for ever.


class Channel(virtual.Channel):
    @property
    def folder(self) -> Path:
        folder: Path = settings.MENDERY_PRIVATE / "broker"
        folder.mkdir(exist_ok=True)
        return folder

    def _waiting(self, queue: str) -> list[Path]:
        return sorted(self.folder.glob(f"*.{queue}.msg"))

    def _put(self, queue: str, message: dict[str, Any], **kwargs: Any) -> None:
        for oldest in self._waiting(queue)[:-MOST_MESSAGES]:
            oldest.unlink(missing_ok=True)
        draft = self.folder / f"{time.time_ns()}-{uuid4().hex}.draft"
        try:
            draft.write_text(dumps(message))
            draft.rename(draft.with_suffix(f".{queue}.msg"))
        finally:
            draft.unlink(missing_ok=True)

    def _get(self, queue: str, timeout: float | None = None) -> dict[str, Any]:
        for path in self._waiting(queue):
            # Of the workers that read a message, the one that manages to delete it has it.
            with suppress(OSError, ValueError):
                content = path.read_bytes()
                path.unlink()
                match message := loads(content):
                    case {"body": _, "properties": {"delivery_tag": _}}:
                        return dict(message)
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._waiting(queue))


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "filesystem"
