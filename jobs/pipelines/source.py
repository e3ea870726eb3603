"""How a pipeline reads its source files: `[pipeline.NAME.source]`."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from jobs.pipelines.base_schema import FieldName, Line, Table
from jobs.pipelines.patterns import bounded
from jobs.sdk.secrets import SecretName
from jobs.values import is_web_address


class Rewrite(Table):
    """A regular expression, and what to put in its place in a Markdown file's text."""

    find: Annotated[str, Field(min_length=1), AfterValidator(bounded)]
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


def _address(url: str) -> str:
    if not is_web_address(url) or len(url) > 2000:
        raise ValueError("must be an address such as https://example.com/feed.csv")
    if urlsplit(url).username is not None:
        raise ValueError("must not hold credentials")
    return url


class SourceRules(Table):
    url: Annotated[str, AfterValidator(_address)] | None = None
    secret_env: SecretName | None = None
    every_hours: Annotated[float, Field(ge=0, le=8760)] = 0
    """With 0, it is pulled only on demand."""
    gone: Literal["ask", "keep", "withdraw"] = "ask"
    wins: list[FieldName] = []
    """Fields in which a new value of the source replaces a person's."""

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
    """Private hosts, as name or name:port, that the source or an image may be fetched from."""

    exclude: list[Line] = []
    variables: dict[str, str] = {}
    rewrite: list[Rewrite] = []
    old_prefix: Line = "/"
