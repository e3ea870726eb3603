"""A field's value as the text of an input or a cell, and back."""

from jobs.content.fields import unix_lines
from jobs.values import Value, as_text, clean_text, digest


def as_input(value: Value) -> str:
    return "\n".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def seen(value: Value) -> str:
    """Hash a value, blind to what a browser does to text on its way through an input."""
    return digest(clean_text(unix_lines(as_input(value))).strip())[:16]


def is_plain(value: Value) -> bool:
    """Say whether a value is text, or a list of it. Nested front matter has no honest input."""
    items = value if isinstance(value, list) else [value]
    return not any(isinstance(item, dict | list) for item in items)
