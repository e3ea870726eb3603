"""What the processes of one worker share.

A worker has one process more than it has slots, and the backlog runs only in a slot. So one
process is always free for an editor's re-run. Slots are file locks, which a killed process frees.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from jobs import files
from jobs.engine import presence
from jobs.engine.worker_loop import process_name
from jobs.models import Presence
from jobs.sdk import StepError

FOLDER_VARIABLE = "MENDERY_INTERNAL_SLOTS"


class Slots:
    def __init__(self, folder: Path, locks: ExitStack) -> None:
        self.folder, self._locks, self._taken = folder, locks, False

    @classmethod
    @contextmanager
    def create(cls, count: int, parent: Path) -> Iterator[Self]:
        """Create the slots, in the worker's main process, before it starts the others."""
        with tempfile.TemporaryDirectory(prefix="worker-", dir=parent) as folder:
            os.environ[FOLDER_VARIABLE] = folder
            Path(folder, "name").write_text(process_name())
            for number in range(count):
                Path(folder, f"{number}.slot").touch()
            with cls.of_this_worker() as slots:
                yield slots

    @classmethod
    @contextmanager
    def of_this_worker(cls) -> Iterator[Self]:
        with ExitStack() as locks:
            yield cls(Path(os.environ[FOLDER_VARIABLE]), locks)

    @property
    def name(self) -> str:
        return (self.folder / "name").read_text()

    def take(self) -> bool:
        """Hold a slot until the task ends, if one is free."""
        for slot in self.folder.glob("*.slot"):
            if not self._taken:
                with suppress(StepError):
                    self._locks.enter_context(files.locked(slot, patience=0))
                    self._taken = True
        return self._taken

    def announce(self) -> None:
        presence.announce(Presence.Kind.WORKER, self.name, len(list(self.folder.glob("*.slot"))))

    def stop(self) -> None:
        """Ask every process to hand its job back once the step under way has ended."""
        (self.folder / "stopping").touch()

    def stopping(self) -> bool:
        return (self.folder / "stopping").exists()
