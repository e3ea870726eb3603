"""The shape of sites, pipelines and dependencies, as written in TOML and as stored."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from jobs.content.fields import KEEPS_LETTERS, default_label
from jobs.content.sanitiser import host_of
from jobs.pipelines import templates
from jobs.pipelines.base_schema import (
    BaseURL,
    Count,
    FieldName,
    GateName,
    Line,
    PriorityName,
    Retries,
    Risk,
    Seconds,
    Table,
)
from jobs.pipelines.contract_schema import PipelineTerms
from jobs.pipelines.field_schema import FieldDefinition
from jobs.pipelines.model_schema import ModelDefinition, Passages
from jobs.pipelines.monitor_schema import Monitor, Task
from jobs.pipelines.site_fields import SiteFields
from jobs.pipelines.source import SourceRules
from jobs.pipelines.structured_data import check_structure, fields_in

STANDARD_STEPS = (
    *("draft", "validate", "enrich", "assign_url", "link"),
    *("preflight", "publish", "sitemap", "verify"),
)
COPY_IMAGES, STRUCTURE = "copy_images", "structure"
"""These are added before `preflight`, to a pipeline that copies images or has structured data."""
STEP_ORDER = ("fetch", "fill", "brief", *STANDARD_STEPS)
DEPLOY = "await_deploy"
"""No pipeline lists it: it follows `publish` on a site that has a deploy."""
RECHECK = "recheck"
"""No pipeline lists it: it ends a job that has been given a fault of the live page."""


Waivable = Literal[
    "missing_field",
    "too_long",
    "too_short",
    "leftover_template",
    "thin_content",
    "unsupported_markup",
]
Template = Annotated[str, AfterValidator(templates.check)]


def _host(text: str) -> str:
    if host := host_of(text.strip() if "//" in text else f"//{text.strip()}"):
        return host.removeprefix("*.")
    raise ValueError("must be a host, such as youtube.com")


def _shortcode(text: str) -> str:
    if not re.fullmatch(r"[\w-]{1,60}", name := text.strip("[] "), re.ASCII):
        raise ValueError("must be a shortcode's name, such as gallery")
    return name


class Limit(Table):
    min: Count | None = None
    max: Count | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min and self.max and self.min > self.max:
            raise ValueError("has a min above its max")
        return self


class Markup(Table):
    frames: Annotated[list[Annotated[str, AfterValidator(_host)]], Field(max_length=100)] = []
    shortcodes: Annotated[
        list[Annotated[str, AfterValidator(_shortcode)]], Field(max_length=100)
    ] = []
    stops: bool = False
    """Whether what a reader would miss stops the job. Saving a new pipeline turns it on."""


class RetryRule(Table):
    retries: Retries | None = None
    base_seconds: Seconds | None = None
    cap_seconds: Seconds | None = None


class RetryPolicy(RetryRule):
    codes: dict[str, RetryRule] = {}


class StepDefinition(Table):
    uses: str = ""
    """The installed step that this name stands for, so that one can be used twice."""
    time_limit: Seconds | None = None
    retry: RetryPolicy = RetryPolicy()
    options: dict[str, Any] = {}


class GateDefinition(Table):
    reviewers: list[str] = []
    checklist: list[Line] | None = None
    by_sample: bool = True
    """False keeps this gate out of the pipeline's reviews by sample."""


class Eligibility(Table):
    """Which pages deserve to be indexed, and what becomes of the others."""

    min_words: Annotated[int, Field(ge=0, le=100_000)] = 0
    thin: Literal["hold", "unlist"] = "hold"
    compare: list[FieldName] = ["title", "body"]
    duplicate: Literal["hold", "unlist"] = "hold"


class Links(Table):
    related: Annotated[int, Field(ge=0, le=50)] = 0
    by: FieldName | None = None
    heading: Line = "Related pages"


class PriorityRule(Table):
    """A rule that sets a priority. It applies when every condition that it gives holds."""

    priority: PriorityName
    reason: Line
    kind: str | None = None
    risk: Risk | None = None
    cluster: str | None = None
    code: str | None = None
    path: str | None = None
    live: bool | None = None
    failing: bool | None = None
    completes_cluster: bool | None = None
    min_demand: int | None = None
    due_within_days: int | None = None


class PipelineDefinition(Table):
    site: str
    label: Annotated[str, Field(max_length=100)] = ""
    key: FieldName | None = None
    required: list[FieldName] = []
    risk: Risk = "low"
    gates: list[GateName] = []
    gate: dict[GateName, GateDefinition] = {}
    sensitive: list[FieldName] = []
    waivable: list[Waivable] = []
    eligibility: Eligibility = Eligibility()
    links: Links = Links()
    source: SourceRules = SourceRules()
    model: ModelDefinition | None = None
    passages: Passages = Passages()
    monitor: Monitor = Monitor()
    task: Task | None = None
    self_approval: bool = False
    review_sample: Annotated[int, Field(ge=1, le=200)] | None = None
    """How many random pages a reviewer reads to approve a set. None allows no such review."""
    flagged_phrases: dict[str, Line] = {}
    contract: PipelineTerms = PipelineTerms()
    priority: PriorityName = "normal"
    priority_rules: list[PriorityRule] = []
    high_demand: Count = 1000
    ageing_days: Annotated[int, Field(ge=1, le=3650)] = 7
    backlog_hours: Annotated[int, Field(ge=1, le=100_000)] = 72
    language: Annotated[str, Field(pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]+)*$")] = "en"
    steps: list[str] = list(STANDARD_STEPS)
    templates: dict[FieldName, Template] = {}
    keep_letters: bool = False
    seo: bool = False
    """Whether it sends SEO fields. Saving a new pipeline turns it on."""
    site_fields: SiteFields = {}
    copy_images: Literal["none", "featured", "all"] = "none"
    """Saving a new pipeline for a site that `needs_uploads` makes it "featured"."""
    markup: Markup = Markup()
    structured_data: Annotated[dict[str, Any] | list[Any], AfterValidator(check_structure)] = []
    limits: dict[FieldName, Limit] = {}
    fields: dict[FieldName, FieldDefinition] = {}
    retry: RetryPolicy = RetryPolicy()
    step: dict[str, StepDefinition] = {}

    def label_of(self, name: str) -> str:
        return self.fields.get(name, FieldDefinition()).label or default_label(name)

    def kind_of(self, step: str) -> str:
        if self.model and {"brief": "brief", "draft": "body"}.get(step) in self.model.writes:
            return f"{step}_by_model"
        return self.of_step(step).uses or step

    @property
    def writes_text(self) -> bool:
        """Whether its pages are more than what their source says."""
        return bool(set(self.templates) - {"path"} or (self.model and self.model.writes))

    @property
    def used_fields(self) -> list[str]:
        """The fields that its templates, structured data and site fields put into pages."""
        used = (name for text in self.templates.values() for name in templates.variables(text))
        return list(
            dict.fromkeys([*used, *fields_in(self.structured_data), *self.site_fields.values()])
        )

    @property
    def sent_fields(self) -> tuple[str, ...]:
        """The fields that it sends to its site as they are, besides those that all pipelines do."""
        seo = ("seo_title", "image_alt") if self.seo else ()
        return (*seo, *sorted(set(self.site_fields.values()) - set(seo)))

    @property
    def named_fields(self) -> set[str]:
        """The fields that it refers to by name."""
        others = filter(None, [self.key, self.links.by, *self.contract.columns.values()])
        return {*self.required, *self.fields, *self.limits, *self.used_fields, *others}

    @property
    def data_fields(self) -> set[str]:
        """The fields that say nothing on whether a page is public, whatever they are called."""
        return {*self.used_fields, *self.fields, *self.source.data} - {*self.source.marks}

    @property
    def may_waive(self) -> list[str]:
        return [*self.waivable, "unsupported_markup"]

    @property
    def slug_rules(self) -> dict[str, bool]:
        """What templates need among their fields, to make slugs as this pipeline does."""
        return {KEEPS_LETTERS: True} if self.keep_letters else {}

    def of_step(self, name: str) -> StepDefinition:
        return self.step.get(name) or StepDefinition()


class SiteDefinition(Table):
    """The keys that every kind of site has. Its connector's options stand beside them."""

    kind: str
    base_url: BaseURL


class DependencyDefinition(Table):
    concurrency: Count | None = None
    per_minute: Count | None = None
    hold_after: Count = 5
    probe_seconds: Seconds = 15


class TeamDefinition(Table):
    members: list[str] = []


class RuleDefinition(Table):
    order: Annotated[int, Field(ge=0, le=1_000_000)] = 100
    active: bool = True
    pipeline: str = ""
    site: str = ""
    step: Annotated[str, Field(max_length=60)] = ""
    code: str = ""
    path: Line = ""
    risk: Literal["", Risk] = ""
    team: str = ""
    person: str = ""
    exclusive: bool = False
    fields: list[FieldName] = []


class ConfigFile(Table):
    team: dict[str, dict[str, Any]] = {}
    rule: dict[str, dict[str, Any]] = {}
    site: dict[str, dict[str, Any]] = {}
    pipeline: dict[str, dict[str, Any]] = {}
    dependency: dict[str, dict[str, Any]] = {}
    channel: dict[str, dict[str, Any]] = {}
