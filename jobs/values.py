"""Field values: what both databases can store, and how values are compared."""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from typing import Any, TypeAlias
from urllib.parse import urlsplit

from jobs.errors import Refusal

Value: TypeAlias = Any
"""Text, a number, a boolean, None, or lists and string-keyed dicts of these."""
Fields: TypeAlias = Mapping[str, Value]

MAX_BYTES = 4_000_000
MAX_DEPTH = 20
UNSTORABLE_CHARACTERS = re.compile("[\x00\ud800-\udfff]")


class Unstorable(ValueError):
    """A value that cannot be stored. Its message completes the sentence "The value …"."""


def canonical(value: Value) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def digest(value: Value) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def clean_text(text: str, limit: int | None = None) -> str:
    """Make any text storable, for messages that must be recorded whatever they hold."""
    if limit is not None and len(text) > limit:
        text = text[: limit - 1] + "…"
    return UNSTORABLE_CHARACTERS.sub("\ufffd", text)


def as_text(value: Value) -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    return value if isinstance(value, str) else canonical(value)


def as_clean_texts(table: Fields) -> dict[str, Value]:
    """Make each value of a table, and of the tables and tuples in it, a storable text."""

    def cleaned(value: Value) -> Value:
        if isinstance(value, tuple):
            return list(map(cleaned, value))
        return as_clean_texts(value) if isinstance(value, dict) else clean_text(as_text(value))

    return {name: cleaned(value) for name, value in table.items()}


def flattened(table: Fields, prefix: str = "") -> dict[str, Value]:
    """Give nested values dotted keys, so that a comparison names the one that changed."""
    flat: dict[str, Value] = {}
    for key, value in table.items():
        nested = isinstance(value, dict) and value
        flat |= flattened(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return flat


def is_blank(value: Value) -> bool:
    return value == {} or not as_text(value).strip()


def storable(value: Value) -> Value:
    """Return a copy that either database gives back unchanged, or raise `Unstorable`."""
    copy = _copy(value, depth=0)
    if len(canonical(copy).encode()) > MAX_BYTES:
        raise Unstorable(f"is larger than {MAX_BYTES // 1_000_000} MB")
    return copy


def stored_as(value: Value, what: str) -> Value:
    """Do as `storable` does, but raise `Refusal`: it is for what a person or a script has sent."""
    try:
        return storable(value)
    except Unstorable as error:
        raise Refusal(f"{what} {error}.") from error


def _copy(value: Value, depth: int) -> Value:
    if depth > MAX_DEPTH:
        raise Unstorable(f"is nested more than {MAX_DEPTH} levels deep")
    match value:
        case str() if UNSTORABLE_CHARACTERS.search(value):
            raise Unstorable("holds a character that cannot be stored (NUL or a lone surrogate)")
        case float() | int() if not abs(value) < 2**63 or math.isnan(value):
            raise Unstorable("holds a number that cannot be stored (NaN, infinite or too large)")
        case float() if value.is_integer():
            return int(value)  # jsonb would hand 1e16 back as an integer.
        case None | str() | int() | float():
            return value
        case list() | tuple():
            return [_copy(item, depth + 1) for item in value]
        case Mapping() if all(isinstance(key, str) for key in value):
            return {_copy(key, depth): _copy(item, depth + 1) for key, item in value.items()}
    raise Unstorable(f"holds a Python {type(value).__name__} that JSON cannot express")


def is_web_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
        parts.port  # noqa: B018  (raises on a malformed port)
    except ValueError:
        return False
    plain = text.isprintable() and " " not in text
    return plain and parts.scheme in ("http", "https") and bool(parts.hostname)
