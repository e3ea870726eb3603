"""Dates as people and site generators write them."""

import re
from datetime import UTC, datetime
from pathlib import PurePosixPath

YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?!\d)")
TIME = re.compile(
    r"[T ,]+(\d{1,2})(:\d\d(?::\d\d)?)(?:\.\d+)? ?(?:Z|UTC|GMT|([+-]\d\d(?::?\d\d)?))?", re.I
)


def moment_of(text: str) -> str:
    """ISO 8601 in UTC, or "" for what is not a date. A time with no zone is in UTC."""
    day = YEAR_FIRST.match(text := text.strip())
    time = day and TIME.fullmatch(text[day.end() :] or " 00:00")
    if not (day and time):
        return ""
    spelt = f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}T{time[1]:0>2}{time[2]}{time[3] or 'Z'}"
    try:
        return datetime.fromisoformat(spelt).astimezone(UTC).isoformat()
    except (ValueError, OverflowError):
        return ""


def moment_in_name(file: str) -> str:
    """As in 2013-05-06-release.md."""
    day = YEAR_FIRST.match(PurePosixPath(file).name)
    return moment_of(day[0]) if day else ""
