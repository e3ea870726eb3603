"""A pipeline's `fields.NAME` table: how a field is labelled, and what it may hold."""

from datetime import date
from typing import Annotated, Literal, Self, cast

import regex
from pydantic import AfterValidator, Field, model_validator

from jobs.content.field_checks import Check
from jobs.pipelines.base_schema import Line, Table
from jobs.pipelines.patterns import bounded


def _pattern(text: str) -> str:
    try:
        regex.compile(bounded(text))
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a regular expression: {error}") from error
    return text


class FieldDefinition(Table):
    label: str = ""
    help: str = ""
    type: Literal["text", "number", "date", "url"] = "text"
    choices: Annotated[list[Line], Field(max_length=1000)] = []
    pattern: Annotated[Line, AfterValidator(_pattern)] = ""
    min: int | float | str | None = None
    max: int | float | str | None = None

    @model_validator(mode="after")
    def _has_a_true_range(self) -> Self:
        ends = [end for end in (self.min, self.max) if end is not None]
        if ends and self.type not in ("number", "date"):
            raise ValueError("has a min or a max, so its type must be number or date")
        if not all(map(_is_a_day if self.type == "date" else _is_a_number, ends)):
            example = '"2027-03-31"' if self.type == "date" else "2.5"
            raise ValueError(f"must give its min and max as a {self.type}, such as {example}")
        if ends != sorted(ends):
            raise ValueError("has a min above its max")
        return self

    @property
    def check(self) -> Check:
        """What its value must be. Empty if any text will do."""
        given = self.model_dump(exclude={"label", "help"}, exclude_defaults=True)
        return cast(Check, given | ({"help": self.help} if self.pattern else {}))

    @property
    def is_any_text(self) -> bool:
        """Whether the pipeline says outright that it is text, even where it looks like more."""
        return self.type == "text" and "type" in self.model_fields_set


def _is_a_number(end: float | str) -> bool:
    return not isinstance(end, str)


def _is_a_day(end: float | str) -> bool:
    try:
        return date.fromisoformat(str(end)).isoformat() == end
    except ValueError:
        return False
