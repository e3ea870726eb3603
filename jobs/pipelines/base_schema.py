"""What the tables of a pipeline file have in common."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from jobs.content.fields import field_name
from jobs.values import is_web_address

DAY = 86_400


def _field_name(heading: str) -> str:
    if name := field_name(heading):
        return name
    raise ValueError("is not a field name")


def base_url(url: str) -> str:
    if not is_web_address(url) or "?" in url or "#" in url or len(url) > 500:
        raise ValueError("must be an address such as https://example.com")
    if urlsplit(url).username is not None:
        raise ValueError("must not hold credentials")
    return url.rstrip("/")


BaseURL = Annotated[str, AfterValidator(base_url)]
FieldName = Annotated[str, AfterValidator(_field_name)]
Seconds = Annotated[float, Field(gt=0, le=DAY)]
Count = Annotated[int, Field(ge=1, le=10_000_000)]
Retries = Annotated[int, Field(ge=0, le=100)]
Line = Annotated[str, Field(max_length=300)]
Text = Annotated[str, Field(max_length=5000)]
GateName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
Risk = Literal["low", "medium", "high"]
PriorityName = Literal["low", "normal", "high", "urgent"]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)
