"""How a pipeline's pages are written: its `model` and `passages` tables."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from jobs.pipelines.base_schema import Count, Line, Table, base_url
from jobs.sdk import SecretName

Prose = Annotated[str, Field(max_length=20_000)]
DRAFTED = ("title", "description", "body")
COMPLETIONS = "/chat/completions"
HOLD_KEYS = ("authorization", "api-key", "x-api-key")


def _address(url: str) -> str:
    """Check an address that may have a query, as Azure's do."""
    base, mark, query = url.partition("?")
    if re.search(r"(^|&)[^=]*(key|token|secret)[^=]*=", query, re.IGNORECASE):
        raise ValueError("must not hold a key. Name its variable in key_env")
    if not re.fullmatch(r"[\w.~%=&+-]{0,500}", query, re.ASCII):
        raise ValueError("must have a query such as ?api-version=2024-10-21, or none")
    return base_url(base) + mark + query


HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{1,100}$")]
HeaderValue = Annotated[str, Field(pattern=r"^[!-~]([ -~]{0,998}[!-~])?$")]


class ModelDefinition(Table):
    url: Annotated[str, AfterValidator(_address)]
    name: Annotated[Line, Field(min_length=1)]
    key_env: SecretName | None = None
    key_header: HeaderName = "Authorization"
    headers: dict[HeaderName, HeaderValue] = {}
    writes: list[Literal["brief", "title", "description", "body"]] = []
    """With none, it only makes suggestions."""
    style: Prose = ""
    daily_tokens: Annotated[int, Field(ge=1, le=10**12)] = 1_000_000
    max_tokens: Count = 4000
    reasoning_tokens: Annotated[int, Field(ge=0, le=10**6)] = 16_000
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
        if keys := [name for name in self.headers if name.lower() in HOLD_KEYS]:
            raise ValueError(
                f"cannot have “{keys[0]}” among its headers. Use key_env and key_header"
            )
        return self

    @property
    def endpoint(self) -> str:
        base, mark, query = self.url.partition("?")
        return f"{base.removesuffix(COMPLETIONS)}{COMPLETIONS}{mark}{query}"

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
