"""Runs a step in a test, with no database, worker or Django settings."""

from dataclasses import dataclass, field
from typing import NoReturn, cast

from jobs.pipelines.schema import PipelineDefinition
from jobs.sdk.connector import Connector
from jobs.sdk.context import Host, StepContext
from jobs.sdk.errors import StepError
from jobs.sdk.problem import Problem
from jobs.sdk.registry import STEPS
from jobs.sdk.steps import Setup, checked_outputs, fields_read
from jobs.values import Fields, storable


@dataclass
class Tried:
    outputs: Fields = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def code(self) -> str | None:
        return self.problems[0].code if self.problems else None


class _Absent:
    def report(self, fraction: float | None, note: str) -> None:
        """Do nothing: progress goes nowhere in a test."""

    def __getattr__(self, name: str) -> NoReturn:
        raise RuntimeError(f"This step uses {name}, so run_step needs a `site` or cannot run it.")


def run_step(
    name: str, fields: Fields, *, options: Fields | None = None, site: Connector | None = None
) -> Tried:
    """Run a step on these fields.

    As in a worker, the step sees only what it reads, and may return only what it writes.
    """
    step, site = STEPS[name], site or cast(Connector, _Absent())
    setup = Setup(PipelineDefinition(site="test"), site, options or {})
    if step.options_class:
        step.options_class.model_validate(setup.options)

    context = StepContext(
        fields=fields_read(
            [*setup.resolve(step.reads), *setup.resolve(step.consults)], storable(fields)
        ),
        settings=storable(setup.resolve(step.settings)),
        page_key="test",
        correlation_id="test",
        idempotency_key=f"test-{name}",
        site=site,
        host=cast(Host, _Absent()),
    )
    try:
        outputs = checked_outputs(step.run(context), step.label or name, setup.resolve(step.writes))
    except StepError as error:
        return Tried(problems=error.problems, warnings=context.warnings)
    return Tried(outputs, warnings=context.warnings)
