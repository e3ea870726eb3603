"""How a pipeline's pages are written: its `model` and `passages` tables."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from jobs.pipelines.base_schema import BaseURL, Count, Line, Table
from jobs.sdk import SecretName

Prose = Annotated[str, Field(max_length=20_000)]
DRAFTED = ("title", "description", "body")


class ModelDefinition(Table):
    url: BaseURL
    name: Annotated[Line, Field(min_length=1)]
    key_env: SecretName | None = None
    writes: list[Literal["brief", "title", "description", "body"]] = []
    """With none, it only makes suggestions."""
    style: Prose = ""
    daily_tokens: Annotated[int, Field(ge=1, le=10**12)] = 1_000_000
    max_tokens: Count = 4000
    source_characters: Count = 24_000
    timeout: Annotated[float, Field(gt=0, le=840)] = 120
    response_format: Literal["json_schema", "json_object", "none"] = "json_schema"
    limit_parameter: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    parameters: dict[str, Any] = {}

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        if self.drafts and "body" not in self.writes:
            raise ValueError("writes a title or a description only together with the body")
        if self.max_tokens > self.daily_tokens:
            raise ValueError("has a max_tokens above its daily_tokens, so it could never be called")
        if taken := {"model", "messages", "stream", "tools", "n"} & set(self.parameters):
            raise ValueError(f"cannot have “{min(taken)}” among its parameters")
        return self

    @property
    def drafts(self) -> list[str]:
        return [name for name in DRAFTED if name in self.writes]

    @property
    def service(self) -> str:
        """Its name as a dependency."""
        return (urlsplit(self.url).hostname or "")[:60]


class Passages(Table):
    before: Prose = ""
    after: Prose = ""

    @property
    def texts(self) -> list[str]:
        both = [self.before.strip(), self.after.strip()]
        return both if any(both) else []
