"""Gives every row of an import a key of its own, so that none is lost."""

from collections.abc import Iterable, Iterator

from jobs.content.checks import missing
from jobs.intake.rows import Row
from jobs.models.page import KEY_LENGTH
from jobs.sdk import Problem
from jobs.values import digest

LONGEST_KEY = KEY_LENGTH - 20  # Room for the suffix of a repeated one.


def with_unique_keys(rows: Iterable[Row], key_field: str, label: str) -> Iterator[Row]:
    """Importing the file again must find the same pages. So a row that repeats a key is named by
    its turn, and a row with none by its content: its place would shift with every row above."""
    seen: dict[str, list[str]] = {}
    for row in rows:
        row.tidy()
        content = digest(row.fields)[:12]
        if not row.key:
            row.key, row.fault = f"row-{content}", row.fault or missing(key_field, label)
        elif len(row.key) > LONGEST_KEY:
            row.key = f"{row.key[: LONGEST_KEY - 13]}-{digest(row.key)[:12]}"
        earlier = seen.setdefault(row.key, [])
        if content in earlier:
            row.skip = "it repeats an earlier row word for word"
        else:
            earlier.append(content)
        if len(earlier) > 1 and not row.skip:
            message = f"An earlier row has the same {label.lower()}, “{row.key}”, but other values."
            row.fault = row.fault or Problem("duplicate_key", message, key_field)
            row.key = f"{row.key}~{len(earlier)}"
        yield row
