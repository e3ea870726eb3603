"""Fills in what a pipeline's table leaves to Mendery. The result is what gets stored, so that a
later release changes no pipeline."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from jobs.errors import Refusal
from jobs.pipelines.schema import COPY_IMAGES, STRUCTURE, PipelineDefinition
from jobs.values import Fields, Value


@cache
def presets() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def with_its_base(name: str, table: Fields) -> Fields:
    own = dict(table)
    if (base := own.pop("based_on", None)) is None:
        return own
    if not isinstance(base, str) or base not in presets():
        known = ", ".join(presets())
        raise Refusal(f"“pipeline.{name}.based_on” must be one of: {known}.")
    return _merged(presets()[base], own)


def with_writing_steps(definition: PipelineDefinition) -> PipelineDefinition:
    """Add the steps that a pipeline needs for its model, its images or its structured data.

    Where a model drafts, templates get a step of their own, so that they cost no new draft.
    """
    written = definition.model.writes if definition.model else []
    added = {COPY_IMAGES: definition.copy_images != "none", STRUCTURE: definition.structured_data}
    steps = [name for name in definition.steps if name not in ("fill", *added)]
    for name in filter(added.get, added) if "preflight" in steps else ():
        steps.insert(steps.index("preflight"), name)
    if written and "steps" not in definition.model_fields_set:
        steps = ["fetch", "brief", *steps] if "brief" in written else ["fetch", *steps]
    if "body" in written and "draft" in steps and set(definition.templates) - {"path"}:
        steps.insert(steps.index("brief" if "brief" in steps else "draft"), "fill")
    return (
        definition if steps == definition.steps else definition.model_copy(update={"steps": steps})
    )


def _merged(base: Fields, own: Fields) -> dict[str, Value]:
    merged = {**base, **own}
    for key, value in own.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merged(base[key], value)
    return merged
