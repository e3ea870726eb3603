"""How a pipeline reads its source files: `[pipeline.NAME.source]`."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from jobs.pipelines.base_schema import FieldName, Line, Table


class Rewrite(Table):
    """A regular expression, and what to put in its place in a Markdown file's text."""

    find: Annotated[str, Field(min_length=1)]
    replace: str = ""
    in_code: bool = False

    @model_validator(mode="after")
    def _compiles(self) -> Self:
        try:
            re.compile(self.find).sub(self.replace, "")
        except (re.error, IndexError, OverflowError, RecursionError) as error:
            raise ValueError(
                f"is not a regular expression with its replacement: {error}"
            ) from error
        return self


class SourceRules(Table):
    columns: dict[FieldName, Literal[""] | FieldName] = {}
    """From a column to the field that it is, or to "" to leave it out."""
    sheet: Line = ""
    date_order: Literal["", "day-first", "month-first"] = ""
    decimal_mark: Literal["", ".", ","] = ""
    data: list[FieldName] = []
    """Fields that are never a mark of what is public. "folder" stands for a file's place."""
    marks: list[FieldName] = []
    """Fields that are such a mark, although the pipeline uses them too."""

    allow_hosts: list[Line] = []
    """Private hosts, as name or name:port, that an image may be fetched from."""

    exclude: list[Line] = []
    variables: dict[str, str] = {}
    rewrite: list[Rewrite] = []
    old_prefix: Line = "/"
