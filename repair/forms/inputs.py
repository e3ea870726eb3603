"""A field's value as the text of an input or a cell, and back."""

from typing import Any

from django import forms

from jobs.content import dates
from jobs.content.fields import unix_lines
from jobs.values import Value, as_text, clean_text, digest


class TemplateField(forms.CharField):
    """Liquid. What a browser does to its line ends and its margins is no change."""

    def __init__(self, label: str, rows: int, help_text: str = "") -> None:
        attrs = {"rows": rows, "class": "code", "spellcheck": "false", "data-template": True}
        widget = forms.Textarea(attrs)
        super().__init__(label=label, required=False, widget=widget, help_text=help_text)

    def to_python(self, value: Any) -> str:
        return unix_lines(super().to_python(value) or "")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


def as_input(value: Value) -> str:
    return "\n".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def seen(value: Value) -> str:
    """Hash a value, blind to what a browser does to text on its way through an input."""
    return digest(clean_text(unix_lines(as_input(value))).strip())[:16]


def is_plain(value: Value) -> bool:
    """Say whether a value is text, or a list of it. Nested front matter has no honest input."""
    items = value if isinstance(value, list) else [value]
    return not any(isinstance(item, dict | list) for item in items)


def attributes_for(kind: str, text: str) -> dict[str, str]:
    """Return what makes an input fit a kind of field.

    A date's own input would show as empty, and then save so, any text that is not a day.
    """
    if kind == "date":
        return {"type": "date"} if not text or dates.moment_of(text)[:10] == text else {}
    return {"number": {"inputmode": "decimal"}, "url": {"inputmode": "url"}}.get(kind, {})
