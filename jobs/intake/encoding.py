"""Works out how a file's bytes are to be read as text."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from jobs.errors import Refusal

CHUNK = 1 << 20
BYTE_ORDER_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
]
WINDOWS = "cp1252"


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(f"{path.name} cannot be read: {error.strerror}.") from error


def encoding_of(path: Path) -> str:
    """The marked encoding, else UTF-8, else what Excel writes in the West."""
    with reading(path), path.open("rb") as file:
        head = file.read(4096)
    marked = [name for mark, name in BYTE_ORDER_MARKS if head.startswith(mark)][:1]
    if not marked and head.count(0) > len(head) / 4:
        marked = ["utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"]
    encoding = marked[0] if marked else "utf-8"
    if _fits(path, encoding):
        return encoding
    if not marked and not _has_utf8_letters(path) and _fits(path, WINDOWS):
        return WINDOWS
    raise Refusal(f"{path.name} is not text, or mixes encodings. Save it as UTF-8.")


def read_text(path: Path) -> Decoded:
    encoding = encoding_of(path)
    with reading(path):
        return Decoded(path.read_text(encoding=encoding), encoding)


def _fits(path: Path, encoding: str) -> bool:
    try:
        with reading(path), path.open(encoding=encoding) as file:
            while file.read(CHUNK):
                pass
    except UnicodeError:
        return False
    return True


def _has_utf8_letters(path: Path) -> bool:
    """Damaged UTF-8 also reads as Windows-1252, but with every accent garbled."""
    good = bad = 0
    with reading(path), path.open(encoding="utf-8", errors="replace") as file:
        while text := file.read(CHUNK):
            broken = text.count("\ufffd")
            good += len(text) - len(text.encode("ascii", "ignore")) - broken
            bad += broken
    return good >= bad
