"""File writes that a crash or a full disk cannot leave half done."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jobs.sdk import StepError

LOCK_PATIENCE_SECONDS = 5


@contextmanager
def locked(path: Path, patience: float = LOCK_PATIENCE_SECONDS) -> Iterator[None]:
    """Hold a lock on a file or folder. The system drops it if the process dies."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        deadline = time.monotonic() + patience
        while not _try_to_lock(descriptor):
            if time.monotonic() >= deadline:
                raise StepError("lock_contention", "Another process is writing to the same place.")
            time.sleep(0.01)
        yield
    finally:
        os.close(descriptor)


def _try_to_lock(descriptor: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def replace(path: Path, text: str) -> None:
    """Hold the file's lock: the draft's name is fixed, so that one left by a crash is reused."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
