"""The most that an import may hold. Each is well above real use, and refused before any work."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jobs.errors import Refusal
from jobs.text import reading

FILE_BYTES = 200_000_000
JSON_BYTES = 50_000_000  # It is the one kind that is read whole.
UNPACKED_BYTES = 1_000_000_000
PACKING = 100
"""How many times its size a zip of more than `SMALL_BYTES` may unpack to. Text packs tenfold."""
SMALL_BYTES = 20_000_000
EMPTY_CELLS = 3_000_000
FILES = 100_000
ROWS = 1_000_000
COLUMNS = 1_000


def check_size(name: str, size: int, most: int = 0) -> None:
    if size > (most := most or FILE_BYTES):
        raise Refusal(f"{name} is larger than {most // 1_000_000} MB. Split it into several files.")


def check_count(name: str, count: int, most: int, what: str) -> None:
    if count > most:
        raise Refusal(f"{name} has more than {most:,} {what}. Split it into several.")


@contextmanager
def opened_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open a zip, refusing one that is damaged or holds too much.

    Python reads no more of an entry than the size that it declares, so the sum holds.
    """
    try:
        with reading(path), zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            check_count(path.name, len(entries), FILES, "files")
            most = min(max(PACKING * path.stat().st_size, SMALL_BYTES), UNPACKED_BYTES)
            check_size(f"Unpacked, {path.name}", sum(e.file_size for e in entries), most)
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError) as error:
        raise Refusal(
            f"{path.name} is damaged, has a password, or is not what its name says."
        ) from error
