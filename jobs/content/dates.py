"""Reads dates as people, spreadsheets and site generators write them."""

import calendar
import re
from datetime import UTC, date, datetime, timedelta
from pathlib import PurePosixPath

MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_name) if name}
WEEKDAY = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", re.I)
YEAR_FIRST = re.compile(r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)(?!\d)", re.A)
DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?"
NAME = r"(?P<m>[a-z]{3,9})\.?"
YEAR = r"(?P<y>\d{4}|\d\d)(?!\d)"
UNAMBIGUOUS = [
    YEAR_FIRST,
    re.compile(rf"{DAY}[- ](?:of )?{NAME},?[- ]{YEAR}", re.I | re.A),
    re.compile(rf"{NAME} {DAY},? {YEAR}", re.I | re.A),
    re.compile(r"(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)(?!\d)", re.A),
]
# What a spreadsheet shows for a date in a cell that has lost its format.
SERIAL, SERIAL_ZERO = re.compile(r"[2-6]\d{4}", re.A), date(1899, 12, 30)
EITHER_WAY = re.compile(rf"(?P<a>\d\d?)(?P<mark>[-/.]) ?(?P<b>\d\d?)(?P=mark) ?{YEAR}", re.A)
CLOCK = r"(\d\d?)(:\d\d(?::\d\d)?)(?:\.\d+)? ?([ap]m)?"
ZONE = r"(?:Z|UTC|GMT)?([+-]\d\d(?::?\d\d)?)?"
TIME = re.compile(rf"(?:[T ,]+(?:at )?{CLOCK} ?{ZONE})?", re.I | re.A)


class Ambiguous(ValueError):
    """Raised when a value has two readings. Its message gives both."""


def read(text: str, order: str = "") -> str:
    """Read a date as ISO 8601: a day, or a time in UTC. Return "" for what is not a date."""
    text = " ".join(text.split())
    text = text[weekday.end() :] if (weekday := WEEKDAY.match(text)) else text
    if SERIAL.fullmatch(text):
        return str(SERIAL_ZERO + timedelta(days=int(text)))
    for pattern in UNAMBIGUOUS:
        if found := pattern.match(text):
            return _iso(found["y"], found["m"], found["d"], text[found.end() :])
    if not (found := EITHER_WAY.match(text)):
        return ""
    year, first, second, rest = found["y"], found["a"], found["b"], text[found.end() :]
    if found["mark"] == "-" and len(year) == 2 and not order:
        return ""  # The year might come first, too.
    order = order or ("day-first" if found["mark"] == "." else "")
    ways = {
        "day-first": _iso(year, second, first, rest),
        "month-first": _iso(year, first, second, rest),
    }
    readings = list(dict.fromkeys(filter(None, [ways[order]] if order else ways.values())))
    if readings[1:]:
        raise Ambiguous(" or ".join(_in_words(reading) for reading in readings))
    return "".join(readings)


def moment_of(text: str) -> str:
    """Read a date as a time in UTC, or "" for what is not one date. A day starts at midnight."""
    try:
        iso = read(text)
    except Ambiguous:
        return ""
    return iso and datetime.fromisoformat(iso).replace(tzinfo=UTC).isoformat()


def moment_in_name(file: str) -> str:
    """Return the time that a file's name starts with, as in 2013-05-06-release.md."""
    day = YEAR_FIRST.match(PurePosixPath(file).name)
    return moment_of(day[0]) if day else ""


def _iso(year: str, month: str, day: str, rest: str) -> str:
    time = TIME.fullmatch(rest)
    named = (number for name, number in MONTHS.items() if name.startswith(month.lower()))
    number = int(month) if month.isdecimal() else next(named, 0)
    century = "" if len(year) == 4 else "20" if year < "69" else "19"
    if time is None:
        return ""
    hour = int(time[1] or 0)
    hour = hour % 12 + (12 if time[3].lower() == "pm" else 0) if time[3] else hour
    spelt = f"{century}{year}-{number:02}-{day:0>2}T{hour:02}{time[2] or ':00'}{time[4] or 'Z'}"
    try:
        moment = datetime.fromisoformat(spelt).astimezone(UTC)
    except (ValueError, OverflowError):
        return ""
    return moment.isoformat().removesuffix("T00:00:00+00:00")


def _in_words(iso: str) -> str:
    moment = datetime.fromisoformat(iso)
    return f"{moment.day} {moment:%B %Y}"
