"""The shape of sites, pipelines and dependencies, as written in TOML and as stored."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from jobs.content.fields import default_label, field_name
from jobs.content.paths import is_web_address
from jobs.pipelines import templates

STANDARD_STEPS = (
    *("draft", "validate", "enrich", "assign_url"),
    *("preflight", "publish", "sitemap", "verify"),
)
DAY = 86_400


def _field_name(heading: str) -> str:
    if name := field_name(heading):
        return name
    raise ValueError("is not a field name")


def _base_url(url: str) -> str:
    if not is_web_address(url) or "?" in url or "#" in url or len(url) > 500:
        raise ValueError("must be an address such as https://example.com")
    if urlsplit(url).username is not None:
        raise ValueError("must not hold credentials")
    return url.rstrip("/")


FieldName = Annotated[str, AfterValidator(_field_name)]
Template = Annotated[str, AfterValidator(templates.check)]
Seconds = Annotated[float, Field(gt=0, le=DAY)]
Count = Annotated[int, Field(ge=1, le=10_000_000)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Limit(Table):
    min: Count | None = None
    max: Count | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min and self.max and self.min > self.max:
            raise ValueError("has a min above its max")
        return self


class FieldDefinition(Table):
    label: str = ""
    help: str = ""


class RetryRule(Table):
    retries: Annotated[int, Field(ge=0, le=100)] | None = None
    base_seconds: Seconds | None = None
    cap_seconds: Seconds | None = None


class RetryPolicy(RetryRule):
    codes: dict[str, RetryRule] = {}


class StepDefinition(Table):
    time_limit: Seconds | None = None
    retry: RetryPolicy = RetryPolicy()
    options: dict[str, Any] = {}


class PipelineDefinition(Table):
    site: str
    label: Annotated[str, Field(max_length=100)] = ""
    key: FieldName | None = None
    required: list[FieldName] = []
    risk: Literal["low", "medium", "high"] = "low"
    gates: list[str] = []
    priority: Literal["low", "normal", "high", "urgent"] = "normal"
    language: Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]+)*$")] = "en"
    steps: list[str] = list(STANDARD_STEPS)
    templates: dict[FieldName, Template] = {}
    limits: dict[FieldName, Limit] = {}
    fields: dict[FieldName, FieldDefinition] = {}
    retry: RetryPolicy = RetryPolicy()
    step: dict[str, StepDefinition] = {}

    def label_of(self, name: str) -> str:
        return self.fields.get(name, FieldDefinition()).label or default_label(name)

    def of_step(self, name: str) -> StepDefinition:
        return self.step.get(name) or StepDefinition()


class SiteDefinition(Table):
    """The keys that every kind of site has. Its connector's options stand beside them."""

    kind: str
    base_url: Annotated[str, AfterValidator(_base_url)]


class DependencyDefinition(Table):
    concurrency: Count | None = None
    per_minute: Count | None = None
    hold_after: Count = 5
    probe_seconds: Seconds = 15


class ConfigFile(Table):
    site: dict[str, dict[str, Any]] = {}
    pipeline: dict[str, dict[str, Any]] = {}
    dependency: dict[str, dict[str, Any]] = {}
