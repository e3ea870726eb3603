"""Lays out values as the labelled fields of a form, and turns what was typed back into values."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from mendery_client.runs import Path
from mendery_client.words import UNSTORABLE, label_of, storable

DEEPEST, LONGEST_LIST_OF_PARTS, LONGEST_TEXT = 6, 30, 200_000
YES, NO = {"true", "yes", "1"}, {"false", "no", "0"}


def _boolean(typed: Any) -> bool:
    if (text := str(typed).lower()) not in YES | NO:
        raise ValueError(text)
    return text in YES


READERS: dict[Any, tuple[Callable[[str], Any], str]] = {
    bool: (_boolean, "yes or no"),
    int: (int, "a whole number"),
    float: (float, "a number"),
    Decimal: (Decimal, "a number"),
    UUID: (UUID, "a UUID"),
    datetime: (datetime.fromisoformat, "a date and time such as 2027-01-31 09:30"),
    date: (date.fromisoformat, "a date such as 2027-01-31"),
    time: (time.fromisoformat, "a time such as 09:30"),
}


@dataclass(frozen=True)
class Field:
    path: Path
    value: Any
    label: str
    of_record: bool = False
    kind: Any = None
    """What makes a value of the typed text, if not the present value's type."""
    help: str = ""
    read_only: bool = False
    is_long: bool = False
    choices: Sequence[tuple[str, str]] = ()

    @property
    def shown(self) -> Any:
        """Return the value as Mendery can store it."""
        if not can_be_sent_back(self.value):
            return storable(str(self.value), 2000)
        if isinstance(self.value, list):
            return list(map(str, self.value))
        is_exact = type(self.value) in (str, bool, float, type(None)) or (
            type(self.value) is int and abs(self.value) < 2**53
        )
        return self.value if is_exact else str(self.value)

    def read(self, typed: Any) -> Any:
        """Return the value that was meant, or raise ValueError with a sentence."""
        if isinstance(self.value, list) and self.kind in (None, list):
            lines = typed if isinstance(typed, list) else str(typed or "").splitlines()
            kind = type(self.value[0]) if self.value else str
            return [_read(line, float if _has_fractions(self.value) else kind) for line in lines]
        if typed in ("", None) and (
            self.kind not in (None, str) or not isinstance(self.value, str)
        ):
            return None
        if self.kind is None and type(self.value) is int and isinstance(typed, float):
            return typed  # JSON does not say whether a 5 could have been a 5.5.
        return _read(typed, self.kind or type(self.value))


def _has_fractions(values: list[Any]) -> bool:
    return any(isinstance(each, float) for each in values)


def _read(typed: Any, kind: Any) -> Any:
    if kind in (str, type(None)):
        return typed if kind is not str else str(typed)
    reader, wanted = READERS.get(kind, (kind, ""))
    try:
        value = reader(str(typed).strip())
        if isinstance(value, float | Decimal) and not math.isfinite(value):
            raise ValueError(typed)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise ValueError(
            f"It must be {wanted}." if wanted else f"It is not valid: {error}"
        ) from None
    return value


def can_be_sent_back(value: Any) -> bool:
    """Say whether a form can hold a value, and give it back whole."""
    if isinstance(value, list):
        kinds = {float if type(each) is int else type(each) for each in value}
        lines = [str(each) for each in value if can_be_sent_back(each)]
        are_lines = all(line.splitlines() == [line.strip()] for line in lines)
        return (
            len(kinds) <= 1 and kinds <= {str, *READERS} and are_lines and len(lines) == len(value)
        )
    if isinstance(value, str):
        return len(value) <= LONGEST_TEXT and not UNSTORABLE.search(value)
    if isinstance(value, float):
        return math.isfinite(value) and abs(value) < 2**53
    return value is None or type(value) in READERS


def parts_of(value: Any, depth: int) -> Iterator[tuple[str | int, Any]]:
    """Yield the parts of a value that is better shown as several fields than as one."""
    if depth >= DEEPEST:
        return
    if isinstance(value, Mapping):
        yield from value.items()
    elif isinstance(value, list) and len(value) <= LONGEST_LIST_OF_PARTS:
        yield from () if can_be_sent_back(value) else enumerate(value)


def part_label(part: str | int) -> str:
    return str(part + 1) if isinstance(part, int) else label_of(part)


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def is_among(path: Path, names: Sequence[str]) -> bool:
    """A name means a whole path, such as `brief.topic`, or the end of one."""
    return any(f".{dotted(path)}".endswith(f".{name}") for name in names)


def unique_name(path: Path, taken: Mapping[str, object]) -> str:
    """Return a name that Mendery keeps as it is."""
    parts = (str(part + 1) if isinstance(part, int) else part for part in path)
    lowered = unicodedata.normalize("NFC", "_".join(parts).lower())
    name = base = re.sub(r"[\W_]+", "_", lowered)[:90].strip("_") or "value"
    number = 1
    while name in taken:
        name = f"{base}_{(number := number + 1)}"
    return name


def put(values: Any, path: Sequence[str | int], value: Any) -> None:
    for part in path[:-1]:
        values = values[part]
    values[path[-1]] = value
