"""File writes that a crash or a full disk cannot leave half done."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from jobs.sdk import StepError
from jobs.values import clean_text

LOCK_PATIENCE_SECONDS = 5
NAME_BYTES = 150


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


def update(path: Path, text: str) -> None:
    """Write a file, but leave one that is right as it is, so mirrors and caches see no change."""
    with suppress(FileNotFoundError):
        if path.read_bytes() == text.encode():
            return
    replace(path, text)


def replace(path: Path, content: str | bytes) -> None:
    """Replace a file in one step.

    The caller must hold the file's lock: the draft's name is fixed, so that one left by a crash is
    reused.
    """
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.unlink(missing_ok=True)  # It could be a link to somewhere else.
        with draft.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    _sync_folder_of(path)


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    _sync_folder_of(path)


def _sync_folder_of(path: Path) -> None:
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def safe_name(name: str) -> str:
    name = PurePosixPath(clean_text(name).replace("\\", "/")).name.lstrip(".")
    return name.encode()[-NAME_BYTES:].decode(errors="ignore") or "upload"
