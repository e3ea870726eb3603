"""Tells Mendery's own files from other people's, by a mark in their head."""

import re
from dataclasses import dataclass
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from jobs.sdk import StepError

MARK = "meta[name=mendery i]"
MARKER = re.compile(r"\s*([0-9a-f-]+)\s+(\d{1,10})\s+(page|redirect|index)\s*")
INDEX_MARKER = "0 0 index"


@dataclass(frozen=True)
class Written:
    page_id: str
    revision: int
    kind: str
    text: str


def read(file: Path) -> Written | None:
    """Read a file and its mark. Return None if there is no file, or Mendery did not write it."""
    try:
        text = file.read_bytes().decode(errors="replace")
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    except OSError as error:
        raise StepError.from_os_error(error, endpoint=str(file)) from error
    return mark_in(text)


def mark_in(text: str) -> Written | None:
    # Parsed, because formatters and minifiers change quotes, spacing and the order of attributes.
    tag = LexborHTMLParser(text).css_first(MARK)
    marker = MARKER.fullmatch(tag.attrs.get("content") or "") if tag else None
    return marker and Written(marker[1], int(marker[2]), marker[3], text)


def is_foreign(file: Path) -> bool:
    return file.exists() and read(file) is None
