"""Gives every row of an import a key of its own, so that none is lost."""

from collections.abc import Iterable, Iterator

from jobs.content.checks import missing
from jobs.intake.rows import Row
from jobs.models.page import KEY_LENGTH
from jobs.sdk import Problem
from jobs.values import digest

LONGEST_KEY = KEY_LENGTH - 20  # Room for the suffix of a repeated one.


def with_unique_keys(rows: Iterable[Row], key_field: str, label: str) -> Iterator[Row]:
    """A stand-in key comes from the row's content, so importing the file again finds its page."""
    seen: dict[str, str] = {}
    for row in rows:
        row.tidy()
        content = digest(row.fields)[:12]
        if not row.key:
            row.key, row.fault = f"row-{content}", row.fault or missing(key_field, label)
        elif len(row.key) > LONGEST_KEY:
            row.key = f"{row.key[: LONGEST_KEY - 13]}-{digest(row.key)[:12]}"
        if seen.get(row.key, content) != content:
            message = f"An earlier row has the same {label.lower()}, “{row.key}”, but other values."
            row.fault = row.fault or Problem("duplicate_key", message, key_field)
            row.key = f"{row.key}~{content}"
        if row.key in seen:
            row.skip = "it repeats an earlier row word for word"
        seen[row.key] = content
        yield row
