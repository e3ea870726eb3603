"""The rows and columns that every reader yields."""

import unicodedata
from dataclasses import dataclass, field

from jobs.content.fields import FAULT, MAX_CHARACTERS, default_label, unix_lines
from jobs.intake.images import ImageFile
from jobs.sdk import Problem
from jobs.values import MAX_BYTES, MAX_DEPTH, Value, as_text, canonical, clean_text

PAGE_COLUMN, PROBLEM_COLUMN, SENT_COLUMN = "mendery_page", "mendery_problem", "mendery_sent"
"""In a spreadsheet of failing rows."""


class Number(str):
    """Text that its file stored as a number, so its point is a decimal point."""

    def strip(self, characters: str | None = None, /) -> str:
        return self


@dataclass(frozen=True)
class Column:
    heading: str
    field: str
    """Empty if it is left out."""
    examples: list[str]


@dataclass
class Row:
    """One would-be page. With `faults` it becomes a repair job; with `skip`, only a note."""

    origin: str
    key: str = ""
    fields: dict[str, Value] = field(default_factory=dict)
    terms: dict[str, Value] = field(default_factory=dict)
    images: list[ImageFile] = field(default_factory=list)
    faults: list[Problem] = field(default_factory=list)
    skip: str = ""
    held_back: str = ""
    """Why its source says that it is not public."""
    besides: dict[str, Value] = field(default_factory=dict)
    """Fields that are not in its cells or its front matter, but found around them."""
    doubts: list[Problem] = field(default_factory=list)
    """The faults that go with those."""
    as_written: str = ""
    """The digest of its source before it was decoded, and without those."""

    @property
    def source(self) -> dict[str, Value]:
        stored = [{"code": f.code, "message": f.message, "field": f.field} for f in self.faults]
        return self.fields | {FAULT: stored} if stored else self.fields

    def tidy(self) -> None:
        """Put the text in one form, and turn what could not be stored into a fault."""
        self.origin, self.key = clean_text(self.origin), _tidied(self.key)
        if _depth(self.fields) > MAX_DEPTH:
            self.fields = {
                n: value for n, value in self.fields.items() if _depth(value) < MAX_DEPTH
            }
            self.unreadable(f"It is nested more than {MAX_DEPTH} levels deep.")
        for name, value in self.fields.items():
            self.fields[name] = _tidied(value)
            if "\x00" in as_text(value):
                self.unreadable(f"“{default_label(name)}” holds a NUL character.", name)
            if len(as_text(value)) > MAX_CHARACTERS:
                self.fields[name] = ""
                limit = f"{MAX_CHARACTERS:,} characters"
                self.unreadable(f"“{default_label(name)}” is longer than {limit}.", name)
        if len(canonical(self.fields).encode()) > MAX_BYTES:
            self.fields = {}
            self.unreadable(f"It is larger than {MAX_BYTES // 1_000_000} MB.")

    def unreadable(self, message: str, field_name: str = "") -> None:
        self.faults.append(Problem("unreadable_source", clean_text(message), field_name))


def _depth(value: Value) -> int:
    """Count how deeply a value is nested.

    It goes by levels, since recursion is what a deep value would break.
    """
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, list | dict)]:
        depth += 1
        level = [
            item for each in level for item in (each.values() if isinstance(each, dict) else each)
        ]
    return depth


def _tidied(value: Value) -> Value:
    if isinstance(value, list):
        return [_tidied(item) for item in value]
    if isinstance(value, dict):
        return {_tidied(key): _tidied(item) for key, item in value.items()}
    if isinstance(value, str):
        return unicodedata.normalize("NFC", unix_lines(clean_text(value)))
    return value
