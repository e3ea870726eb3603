"""The inputs with which a lead says what one field may hold."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from json import loads

from django import forms

from jobs.content.fields import STANDARD_LABELS
from jobs.pipelines.field_schema import FieldDefinition
from jobs.pipelines.schema import PipelineDefinition
from jobs.values import Fields, Value, as_text

KINDS = {"": "Any text", "number": "A number", "date": "A date", "url": "An address"}
MOST_COLUMNS = 60


def checkable_fields(definition: PipelineDefinition, columns: Sequence[str]) -> list[str]:
    used = [*definition.used_fields, *definition.required, *definition.fields]
    names = dict.fromkeys([*used, *columns[:MOST_COLUMNS]])
    return [name for name in names if name not in STANDARD_LABELS and name != "page_url"]


def inputs_for(declared: FieldDefinition | None) -> dict[str, tuple[forms.Field, str]]:
    """Return each input by its key in the pipeline, with its first value."""
    own, lines = declared or FieldDefinition(), forms.Textarea({"rows": 2})
    kinds = forms.ChoiceField(label="It is", choices=KINDS.items(), required=False)
    choices = forms.CharField(label="Choices, one on each line", widget=lines, required=False)
    return {
        "type": (kinds, own.type if own.type in KINDS else ""),
        "choices": (choices, "\n".join(own.choices)),
        "min": (forms.CharField(label="At least", required=False), as_text(own.min)),
        "max": (forms.CharField(label="At most", required=False), as_text(own.max)),
        "pattern": (forms.CharField(label="A regular expression", required=False), own.pattern),
    }


def with_check(stored: Fields, typed: Mapping[str, str]) -> Fields:
    values: dict[str, Value] = dict(typed)
    values["choices"] = [line.strip() for line in typed["choices"].splitlines() if line.strip()]
    for end in ("min", "max") if typed["type"] == "number" else ():
        with suppress(ValueError):  # Checking the pipeline then says what is wrong with it.
            values[end] = loads(typed[end])
    kept = {key: value for key, value in stored.items() if key not in typed}
    return kept | {key: value for key, value in values.items() if value not in ("", [])}


def in_words(declared: FieldDefinition | None) -> str:
    own = declared or FieldDefinition()
    if own.choices:
        return f"One of {len(own.choices)} choices"
    return "A pattern" if own.pattern else KINDS.get(own.type, KINDS[""])
