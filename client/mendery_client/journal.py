"""Knows which tasks were running when their process died.

A running task has a file, which its process keeps locked. The system frees the lock however the
process ends, so a file that anyone can lock belongs to a task that never finished.
"""

import fcntl
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from mendery_client.files import locked, made, new_name, write_whole
from mendery_client.words import digest

logger = logging.getLogger("mendery_client")


@dataclass(frozen=True)
class Entry:
    path: Path
    file: TextIO

    def close(self, *, is_settled: bool = True) -> None:
        """An entry that is not settled stays, and is then found like that of a dead process."""
        if is_settled:
            _remove(self.path)
        self.file.close()


@dataclass(frozen=True)
class Orphan:
    path: Path
    text: str
    cause: str
    """What the worker's main process said about it, if anything."""
    seconds_known: float

    def settle(self) -> None:
        _remove(self.path)


@dataclass(frozen=True)
class Journal:
    folder: Path
    _first_seen: dict[Path, float] = field(default_factory=dict)

    def open(self, task_id: str, text: str) -> Entry | None:
        try:
            draft = made(self.folder) / f"{digest(task_id)[:32]}-{new_name()}.draft"
            file = draft.open("w", encoding="ascii")
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(text)
            file.flush()
            return Entry(draft.replace(draft.with_suffix(".json")), file)
        except OSError as error:
            logger.error("If this worker is killed, its task will not be reported: %s", error)
            return None

    def explain(self, task_id: str, cause: str) -> bool:
        """Say why a task has ended. Return whether it had begun."""
        paths = list(self.folder.glob(f"{digest(task_id)[:32]}-*.json"))
        for path in paths:
            write_whole(path.with_suffix(".cause"), cause)
        return bool(paths)

    def orphans(self) -> Iterator[Orphan]:
        """Yield each while no other process can take it."""
        paths, now = set(self.folder.glob("*.json")), time.monotonic()
        for gone in self._first_seen.keys() - paths:
            del self._first_seen[gone]
        for path in sorted(paths):
            with locked(path) as is_ours:
                if is_ours:
                    note, since = path.with_suffix(".cause"), self._first_seen.setdefault(path, now)
                    cause = note.read_text("ascii") if note.exists() else ""
                    yield Orphan(path, path.read_text("ascii"), cause, now - since)


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    path.with_suffix(".cause").unlink(missing_ok=True)
