"""Checks a definition against what is installed, before it is saved.

A stored definition is only parsed, never checked again, so its jobs still open when a plugin
has gone.
"""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from jobs.errors import Refusal, did_you_mean
from jobs.pipelines import templates
from jobs.pipelines.contract_schema import TASK_TERMS
from jobs.pipelines.explain import parse
from jobs.pipelines.gates import STANDARD_GATES, is_gate_step
from jobs.pipelines.presets import with_its_base, with_writing_steps
from jobs.pipelines.schema import DEPLOY, RECHECK, STEP_ORDER, PipelineDefinition, SiteDefinition
from jobs.sdk import Connector
from jobs.sdk.codes import CATALOGUE
from jobs.sdk.registry import CONNECTORS, STEPS
from jobs.values import Fields

NEEDS = {
    "preflight": "assign_url",
    "publish": "preflight",
    "sitemap": "publish",
    "verify": "publish",
}


TASK_KEYS = (
    *("site", "label", "task", "source", "gates", "priority", "contract", "contract.due_days"),
    *(f"contract.{term}" for term in TASK_TERMS),
)


def check_name(name: str, what: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,59}", name, re.ASCII):
        raise Refusal(f"“{name}” cannot name a {what}: use up to 60 letters, digits, - and _.")


def make_connector(name: str, definition: Fields) -> Connector:
    where, common = f"site.{name}", SiteDefinition.model_fields
    kind = definition.get("kind")
    if not isinstance(kind, str) or kind not in CONNECTORS:
        known = ", ".join(sorted(CONNECTORS))
        given = f", not “{kind}”" if kind else ""
        raise Refusal(f"“{where}.kind” must be one of: {known}{given}.")
    rest = {key: value for key, value in definition.items() if key not in common}
    options = parse(CONNECTORS[kind].options_class, rest, where, beside=common)
    if CONNECTORS[kind].runs_elsewhere and not definition.get("base_url"):
        return CONNECTORS[kind](name, "", options)  # It has no pages to give addresses to.
    site = parse(SiteDefinition, {k: v for k, v in definition.items() if k in common}, where)
    return CONNECTORS[kind](name, site.base_url, options)


def check_pipeline(name: str, data: Fields) -> PipelineDefinition:
    check_name(name, "pipeline")
    table = with_its_base(name, data)
    definition = with_writing_steps(
        parse(PipelineDefinition, table, f"pipeline.{name}", beside=["based_on"])
    )
    checks = (_gate_faults, _step_faults, _code_faults, _model_faults, _task_faults)
    if faults := [fault for check in checks for fault in check(definition)]:
        raise Refusal("\n".join(f"The pipeline {name} {fault}" for fault in faults))
    for step in definition.steps:
        if options_class := STEPS[definition.kind_of(step)].options_class:
            where = f"pipeline.{name}.step.{step}.options"
            parse(options_class, definition.of_step(step).options, where)
    return definition


def _gate_faults(definition: PipelineDefinition) -> Iterator[str]:
    for name in definition.gates:
        # A gate of one's own needs no table, so only a near miss can be told from a new name.
        slip = did_you_mean(name, STANDARD_GATES, cutoff=0.85)
        if slip and name not in STANDARD_GATES and name not in definition.gate:
            yield f"names the unknown gate “{name}”.{slip}"
    for name in filter(is_gate_step, definition.steps):
        yield f"lists {name} as a step. Name gates in “gates”; they take their own places."
    for rule in definition.priority_rules:
        yield from _unknown("failure code", [rule.code] if rule.code else [], CATALOGUE)


def _step_faults(definition: PipelineDefinition) -> Iterator[str]:
    steps = definition.steps
    if not steps:
        yield "has no steps."
    yield from _unknown("step", list(map(definition.kind_of, steps)), STEPS)
    for name, own in definition.step.items():
        if own.uses and (
            name in STEPS
            or own.uses in STEP_ORDER
            or not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name)
        ):
            yield f"cannot use {own.uses} under the name “{name}”."
    yield from _unknown("step", definition.step, steps)
    for name in dict.fromkeys(steps):
        if steps.count(name) > 1:
            yield f"lists the step {name} twice."
        if name in NEEDS and NEEDS[name] not in steps:
            yield f"has the step {name}, which needs {NEEDS[name]} before it."
    for first, second in pairwise(name for name in steps if name in STEP_ORDER):
        if STEP_ORDER.index(first) > STEP_ORDER.index(second):
            yield f"must list the step {second} before {first}."
    if set(definition.templates) - {"path"} and "draft" not in steps:
        yield "has templates, but not the step draft that renders them."


def _model_faults(definition: PipelineDefinition) -> Iterator[str]:
    for name in definition.model.writes if definition.model else ():
        step = "brief" if name == "brief" else "draft"
        if step not in definition.steps:
            yield f"has a model write the {name}, which needs the step {step}."
        if name in definition.templates:
            yield f"has both a template and a model for the {name}."
        for field, text in definition.templates.items():
            if field not in ("path", name) and name in templates.variables(text):
                yield f"has a {field} template that uses the {name}, which the model writes later."
    named = (*definition.steps, *(step.uses for step in definition.step.values()))
    for added in (RECHECK, DEPLOY, "brief_by_model", "draft_by_model"):
        if added in named:
            yield f"lists the step {added}, which Mendery adds where it is needed."


def _task_faults(definition: PipelineDefinition) -> Iterator[str]:
    if definition.task is None:
        return
    yield from _unknown("step", definition.task.redo, STEPS)
    given = definition.model_dump(exclude_unset=True)
    keys = [*given, *(f"contract.{term}" for term in given.get("contract", {}))]
    for key in keys:
        if key not in TASK_KEYS:
            yield f"is a task, so “{key}” comes from each page's own pipeline."


def _code_faults(definition: PipelineDefinition) -> Iterator[str]:
    declared = [code for step in STEPS.values() for code in step.codes]
    for policy in [definition.retry, *(step.retry for step in definition.step.values())]:
        yield from _unknown("failure code", policy.codes, [*CATALOGUE, *declared])


def _unknown(what: str, names: Collection[str], known: Collection[str]) -> Iterator[str]:
    for name in names:
        if name not in known:
            yield f"names the unknown {what} “{name}”.{did_you_mean(name, known)}"
