"""Turns the bytes of files and web pages into text."""

import codecs
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from charset_normalizer import from_bytes
from charset_normalizer.utils import any_specified_encoding, iana_name

from jobs.errors import Refusal

WINDOWS = "cp1252"
MARKED = ("utf_16", "utf_32")  # The library tries these only after a byte-order mark.
MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
SAMPLE_BYTES = 1 << 20


def detect_encoding(data: bytes, legacy: str = WINDOWS) -> str | None:
    """Name the encoding of the bytes: Unicode if they fit it, else `legacy`, else None.

    The library's scores only choose the byte order of unmarked UTF-16. Used more widely, they
    refuse some English, take "£5" in UTF-8 for Windows-1252, and short Western text for UTF-16.
    """
    is_wide = data.count(0) > len(data) / 4
    match = from_bytes(
        data,
        cp_isolation=[*MARKED, *(("utf_16_le", "utf_16_be") if is_wide else ("utf_8", legacy))],
        steps=1,
        chunk_size=512 if is_wide else 0,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if match is None or (match.encoding == WINDOWS and _is_damaged_unicode(data)):
        return None
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


def _is_damaged_unicode(data: bytes) -> bool:
    """Say whether the bytes are mostly Unicode, whose every accent Windows-1252 would garble."""
    kept = data.decode(errors="ignore")
    accents, lost = len(kept) - len(kept.encode("ascii", "ignore")), len(data) - len(kept.encode())
    return data.startswith(MARKS) or accents >= lost


def decode_page(body: bytes, charset: str | None) -> str:
    """Decode a web page, given the charset of its Content-Type. Damaged bytes become U+FFFD."""
    legacy = _legacy_encoding(charset) or _legacy_encoding(any_specified_encoding(body)) or WINDOWS
    return body.decode(detect_encoding(body, legacy) or "utf_8_sig", "replace")


def _legacy_encoding(label: str | None) -> str | None:
    """Name the encoding that a label means, unless it is unknown or among those tried anyway."""
    with suppress(ValueError):
        if not (name := iana_name(label or "")).startswith("utf"):
            return WINDOWS if name in ("ascii", "latin_1") else name  # As browsers read them.
    return None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read or decode the file into a refusal that names it."""
    try:
        yield
    except OSError as error:
        raise Refusal(f"{path.name} cannot be read: {error.strerror}.") from error
    except UnicodeError as error:
        raise _not_text(path) from error


def encoding_of(path: Path) -> str:
    """Name a file's encoding from a sample, so that a large file can be read as a stream."""
    with reading(path), path.open("rb") as file:
        encoding = detect_encoding(_sample(file))
    if encoding is None:
        raise _not_text(path)
    return encoding


def read_text(path: Path) -> str:
    with reading(path):
        return path.read_text(encoding_of(path))


def _sample(file: BinaryIO) -> bytes:
    """Return the first block that is not plain ASCII, or else the last, in whole characters."""
    sample = bytearray()
    while sample.isascii() and (block := file.read(SAMPLE_BYTES)):
        sample = bytearray(block)
    # No character of UTF-8 or UTF-16 goes on after a pair of ASCII bytes.
    while not sample[-2:].isascii() and (more := file.read(4)):
        sample += more
    return bytes(sample)


def _not_text(path: Path) -> Refusal:
    return Refusal(f"{path.name} is not text, or mixes encodings. Save it as UTF-8.")
