"""The backup's file: a zip of a manifest and a copy of the database."""

import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from django.conf import settings
from pydantic import AwareDatetime, BaseModel, ValidationError

from jobs import files
from jobs.errors import Refusal
from jobs.sdk import StepError

FORMAT = 1
MANIFEST, DATABASE = "manifest.json", "database"
DRAFT = re.compile(r"\..+\.\d+\.draft")
NEWER = "This backup was made by a later Mendery. Upgrade, and then restore it."


class Format(BaseModel):
    format: int


class Manifest(Format):
    mendery: str
    made_at: AwareDatetime
    database: Literal["sqlite", "postgresql"]
    migrations: list[tuple[str, str]]


@contextmanager
def scratch() -> Iterator[Path]:
    """Yield a temporary folder in Mendery's own.

    The system's folder for such files may be small or in memory. It has one user at a time, who
    clears what a killed one has left.
    """
    (parent := settings.MENDERY_PRIVATE / "scratch").mkdir(exist_ok=True)
    with files.locked(parent, patience=inf):
        for left in parent.iterdir():
            shutil.rmtree(left)
        with TemporaryDirectory(dir=parent) as folder:
            yield Path(folder)


def write(path: Path, manifest: Manifest, database: Path) -> None:
    """Write a backup. A file with the backup's name is whole, and only its owner can read it."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    compression = zipfile.ZIP_DEFLATED if manifest.database == "sqlite" else zipfile.ZIP_STORED
    _clear_drafts(path.parent)
    try:
        draft.touch(0o600, exist_ok=False)
        with files.locked(draft), draft.open("wb") as file:
            with zipfile.ZipFile(file, "w", compression, compresslevel=1) as archive:
                archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
                archive.write(database, DATABASE)
            file.flush()
            os.fsync(file.fileno())
            draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)


def _clear_drafts(folder: Path) -> None:
    """Delete what killed backups have left. One that is being written is locked."""
    for draft in (each for each in folder.glob(".*") if DRAFT.fullmatch(each.name)):
        with suppress(OSError, StepError), files.locked(draft, patience=0):
            draft.unlink()


def read(path: Path, database: Path) -> Manifest:
    """Unpack the database to the path given. The zip's checksums catch any damage."""
    try:
        with zipfile.ZipFile(path) as archive:
            text = archive.read(MANIFEST)
            if Format.model_validate_json(text).format > FORMAT:
                raise Refusal(NEWER)
            manifest = Manifest.model_validate_json(text)
            with archive.open(DATABASE) as packed, database.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValidationError):
        raise Refusal(f"{path} is not a backup of Mendery, or it is damaged.") from None
    return manifest
