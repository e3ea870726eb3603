"""The files through which the processes of a machine share their work."""

import fcntl
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def made(folder: Path) -> Path:
    """Create a folder for this user alone, since its files hold the arguments of tasks."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def new_name() -> str:
    """Return a name that sorts after all earlier ones."""
    return f"{time.time_ns():020}-{uuid.uuid4().hex}"


def write_whole(path: Path, text: str) -> None:
    """Write a file that outlasts a loss of power, and that nobody sees half written."""
    draft = made(path.parent) / f"{new_name()}.draft"
    with draft.open("w", encoding="ascii") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


@contextmanager
def locked(path: Path) -> Iterator[bool]:
    """Lock a file or folder if it is there and free, and say whether that worked."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        yield False
        return
    try:
        yield _take(descriptor) and path.exists()
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # A process forked meanwhile would keep the lock.
        os.close(descriptor)


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
