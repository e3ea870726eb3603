"""Renders the pipeline's templates. A field that has none stays as it was given."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from jobs.content import checks
from jobs.content.encoded import without_entities
from jobs.content.fields import FAULT, KEEPS_LETTERS
from jobs.pipelines import templates
from jobs.sdk import Outputs, Setup, StepContext, StepError, step
from jobs.steps.templating import Templating
from jobs.values import Fields, Value


def _templates(setup: Setup) -> dict[str, str]:
    """Return the templates but the path's.

    That is left to `assign_url`, so that a new URL needs no new draft.
    """
    return {name: text for name, text in setup.pipeline.templates.items() if name != "path"}


def _reads(setup: Setup) -> list[str]:
    used = (name for text in _templates(setup).values() for name in templates.variables(text))
    return [FAULT, KEEPS_LETTERS, *used]


def _settings(setup: Setup) -> Fields:
    required = [name for name in setup.pipeline.required if name in _reads(setup)]
    return {"templates": _templates(setup), "required": sorted(required)}


DECLARED: dict[str, Any] = {
    "reads": _reads,
    "writes": _templates,
    "settings": _settings,
    "codes": [
        "template_error",
        "duplicate_key",
        "unreadable_source",
        "work_set_aside",
        "missing_field",
    ],
    "quick": True,
}


@step("fill", label="Templates", **DECLARED)  # Its name where a model has the step `draft`.
@step("draft", **DECLARED)
def draft(context: StepContext) -> Outputs:
    if not (fault := checks.source_fault(context.fields)):
        return _rendered(context)
    title = None
    with suppress(StepError):  # Its job would otherwise be listed under its key.
        title = _rendered(context).get("title")
    raise StepError.of(fault, partial={"title": title} if title else {})


def _rendered(context: StepContext) -> Outputs:
    # An absent required field is not the template's fault: `validate` will ask for it.
    fields: dict[str, Value] = dict.fromkeys(context.settings["required"]) | dict(context.fields)
    outputs, templating = {}, Templating(context.host.page)
    sources = context.settings["templates"]
    for name in _in_order(sources):
        own = {name: context.original(name)} if name in fields else {}
        outputs[name] = templating.render(name, sources[name], fields | own)
        if name in (
            "title",
            "seo_title",
            "description",
            "image_alt",
        ):  # These are plain text, and the body is not.
            outputs[name] = without_entities(outputs[name])
        if name not in context.beneath:
            fields[name] = outputs[name]
    templating.check()
    return outputs


def _in_order(sources: Mapping[str, str]) -> list[str]:
    """Put each template after those it uses. In a circle, the first reads the others' source."""
    ordered: list[str] = []

    def visit(name: str, seen: frozenset[str]) -> None:
        if name in sources and name not in seen and name not in ordered:
            for used in templates.variables(sources[name]):
                visit(used, seen | {name})
            ordered.append(name)

    for name in sorted(sources):
        visit(name, frozenset())
    return ordered
