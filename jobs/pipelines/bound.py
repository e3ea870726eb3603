"""A pipeline version made ready to run: each step's declarations worked out, once per process."""

import logging
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import NoReturn, cast

from django.db.models import QuerySet

from jobs.content.rendering import MADE_BY_ADDED_STEPS
from jobs.errors import Refusal
from jobs.models import Pipeline, PipelineVersion, SiteStatus
from jobs.pipelines import credentials
from jobs.pipelines.gates import APPROVAL, SENSITIVE, Gate, gate_named
from jobs.pipelines.schema import DEPLOY, RECHECK, PipelineDefinition
from jobs.pipelines.validation import make_connector
from jobs.sdk import Connector, Document, Effect, Setup, SiteOptions, Step, StepContext, StepError
from jobs.sdk.connector import Memory
from jobs.sdk.registry import STEPS
from jobs.sdk.steps import DEFAULT_TIME_LIMIT, EVERY_FIELD, OUTSIDE_WRITES
from jobs.values import Fields, storable

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BoundStep:
    declared: Step
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    settings: Fields
    dependency: str
    time_limit: float
    consults: tuple[str, ...] = ()
    gate: Gate | None = None
    """A gate stands among the steps, but is passed by a review and never run."""

    @property
    def name(self) -> str:
        return self.declared.name

    @property
    def label(self) -> str:
        return step_label(self.name)

    @property
    def writes_outside(self) -> bool:
        return not OUTSIDE_WRITES.isdisjoint(self.declared.effects)

    @property
    def publishes(self) -> bool:
        return Effect.PUBLISH in self.declared.effects

    @cached_property
    def quick(self) -> bool:
        step = self.declared
        return step.quick and step.safe_to_repeat and not (self.dependency or self.writes_outside)

    @property
    def previewable(self) -> bool:
        return self.quick and (not self.declared.effects or self.declared.heeds_dry_run)

    @property
    def slow(self) -> bool:
        return self.time_limit > DEFAULT_TIME_LIMIT


@dataclass(frozen=True)
class BoundPipeline:
    version_id: int
    definition: PipelineDefinition
    site: Connector
    steps: tuple[BoundStep, ...]
    _gated: dict[object, "BoundPipeline"] = field(default_factory=dict, init=False, compare=False)

    def with_gates(self, names: tuple[str, ...], *, rechecks: bool = False) -> "BoundPipeline":
        if (names, rechecks) not in self._gated:
            self._gated[names, rechecks] = _with_gates(self, names, rechecks=rechecks)
        return self._gated[names, rechecks]

    @property
    def subject(self) -> str:
        """What each of its jobs is about, as a noun."""
        return "task" if self.site.runs_elsewhere else "page"

    @cached_property
    def step_names(self) -> list[str]:
        return [step.name for step in self.steps]

    @cached_property
    def runs_in_groups(self) -> bool:
        """Whether each of its steps is over in milliseconds, as writing a file is."""
        writes_files = self.site.folder is not None and not self.site.remote
        return all(
            step.quick or step.gate or (step.name == "publish" and writes_files)
            for step in self.steps
        )

    @property
    def gates(self) -> list[Gate]:
        return [step.gate for step in self.steps if step.gate]

    @property
    def bound_if_present(self) -> tuple[str, ...]:
        """The fields that approvals bind to only on a page which has them.

        So a page without them keeps the approvals that it had before there were such fields.
        """
        return (*MADE_BY_ADDED_STEPS, *self.definition.sent_fields)

    @property
    def why_not_unlist(self) -> str:
        """Why its pages cannot be kept out of search engines, or "" if they can."""
        if not self.site.can_unlist:
            return f"{self.site.name} cannot keep a page out of search engines."
        if self.site.has_seo_fields and not self.definition.seo:
            return "This pipeline sends no SEO fields until a lead turns them on."
        return ""

    def step_named(self, name: str) -> BoundStep:
        return self.steps[self.step_names.index(name)]


def step_label(name: str) -> str:
    """Return a step's label, even for one that is no longer installed."""
    plain = name.rpartition(".")[2] or name  # Of another system's task, without its module.
    return (STEPS[name].label if name in STEPS else "") or plain.replace("_", " ").capitalize()


def current(pipeline: Pipeline) -> BoundPipeline:
    if proposed := vars(pipeline).get("proposed"):
        return cast(BoundPipeline, proposed)
    assert pipeline.current_id is not None, "Saving a pipeline gives it a version."
    return bind(pipeline.current_id)


def as_if(pipeline: Pipeline, definition: PipelineDefinition, site: Connector) -> Pipeline:
    """Return a copy whose `current` version is one that is not saved, to try that in memory."""
    proposed = copy(pipeline)
    vars(proposed)["proposed"] = _bound(0, definition, site)
    return proposed


@lru_cache(maxsize=128)
def bind(version_id: int) -> BoundPipeline:
    version = PipelineVersion.objects.get(pk=version_id)
    definition = PipelineDefinition.model_validate(version.definition)
    return _bound(version_id, definition, connector_for(definition.site, version.site_definition))


def _bound(version_id: int, definition: PipelineDefinition, site: Connector) -> BoundPipeline:
    names = list(definition.steps)
    if site.deploy and "publish" in names:
        names.insert(names.index("publish") + 1, DEPLOY)
    steps = tuple(_bind_step(name, definition, site) for name in names)
    return BoundPipeline(version_id, definition, site, steps)


def _with_gates(
    pipeline: BoundPipeline, names: tuple[str, ...], *, rechecks: bool
) -> BoundPipeline:
    """Return a pipeline version with these gates among its steps.

    Reviews come right before `preflight` and the approval right after, so that no step can change a
    page between its review and its rendering.
    """
    named = [gate_named(name, pipeline.definition) for name in names]
    if pipeline.site.runs_elsewhere:  # All its fields go out, not only those of a page.
        named = [g if g.name == SENSITIVE else replace(g, covers=(EVERY_FIELD,)) for g in named]
        own = pipeline.definition.gate  # The standard checklists are about pages.
        named = [g if g.name in own else replace(g, checklist=()) for g in named]
    gates = [_gate_step(gate, pipeline.bound_if_present) for gate in named]
    steps = list(pipeline.steps)
    ends = (i for i, step in enumerate(steps) if step.name == "preflight")
    early = (i for i, step in enumerate(steps) if step.publishes)
    at = next(chain(ends, early), len(steps))
    rendering = [step for step in steps[at : at + 1] if step.name == "preflight"]
    reviews = [g for g in gates if g.name != APPROVAL]
    approval = [g for g in gates if g.name == APPROVAL]
    steps[at : at + len(rendering)] = [*reviews, *rendering, *approval]
    if rechecks:
        steps.append(_bind_step(RECHECK, pipeline.definition, pipeline.site))
    return replace(pipeline, steps=tuple(steps))


def _gate_step(gate: Gate, also: tuple[str, ...]) -> BoundStep:
    unrunnable = _failing(gate.step_name, "misconfigured", "A gate is passed by a review.")
    return replace(unrunnable, reads=(*gate.covers, *also), gate=gate)


def connector_for(name: str, definition: Fields) -> Connector:
    try:
        connector = make_connector(name, definition)
    except Refusal:
        return _MissingConnector(name, definition["base_url"], SiteOptions())
    connector.memory = _StoredMemory(name, credentials.address_in(definition))
    return connector


class _StoredMemory(Memory):
    def __init__(self, site: str, address: str) -> None:
        self.site, self.address = site, address

    def typed_credential(self) -> str:
        return credentials.read(f"site {self.site}", self.address)

    @property
    def status(self) -> QuerySet[SiteStatus]:
        return SiteStatus.objects.filter(site__name=self.site)

    def recall(self) -> Fields:
        return self.status.values_list("profile", flat=True).first() or {}

    def keep(self, facts: Fields) -> None:
        self.status.update(profile=storable(facts))


def _bind_step(name: str, definition: PipelineDefinition, site: Connector) -> BoundStep:
    own = definition.of_step(name)
    setup = Setup(definition, site, own.options)

    if (kind := definition.kind_of(name)) not in STEPS:
        return _failing(name, "step_missing", f"The step “{kind}” is no longer installed.")
    step = replace(STEPS[kind], name=name)
    try:
        return BoundStep(
            declared=step,
            reads=tuple(dict.fromkeys(setup.resolve(step.reads))),
            writes=tuple(setup.resolve(step.writes)),
            settings=storable(setup.resolve(step.settings)),
            dependency=setup.resolve(step.dependency),
            time_limit=own.time_limit or step.time_limit,
            consults=tuple(setup.resolve(step.consults)),
        )
    except Exception as error:
        logger.exception("The step %s cannot be set up.", name)
        return _failing(name, "misconfigured", f"The step “{name}” cannot be set up: {error!r}.")


def _failing(name: str, code: str, message: str) -> BoundStep:
    def run(context: StepContext) -> NoReturn:
        raise StepError(code, message)

    step = Step(name=name, run=run, quick=True, carries_over=False)
    return BoundStep(step, (), (), {}, "", DEFAULT_TIME_LIMIT)


class _MissingConnector(Connector):
    def check(self) -> NoReturn:
        raise StepError("misconfigured", f"The connector of the site {self.name} is not installed.")

    def publish(self, document: Document, guard: Callable[[], None]) -> NoReturn:
        self.check()

    def look_up(self, document: Document) -> NoReturn:
        self.check()
