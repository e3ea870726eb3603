"""The `brief` and `draft` steps of a pipeline whose model writes them.

Each call is paid for, so they read little and consult the rest: a new title, a new model or a
source that has changed brings no new draft by itself.
"""

from collections.abc import Collection
from typing import Any

from jobs.content import checks
from jobs.content.fields import FAULT, LINK_TARGETS, PURPOSE, REFERENCES, SOURCES, unix_lines
from jobs.drafting import client, material, prompts
from jobs.pipelines.bound import current
from jobs.pipelines.model_schema import DRAFTED, ModelDefinition
from jobs.sdk import Effect, Outputs, Problem, Setup, StepContext, StepError, step
from jobs.values import Fields, is_blank

NOT_FACTS = (*DRAFTED, "brief", "path", "slug", "canonical", "robots", "review_by")


def _model(setup: Setup) -> ModelDefinition:
    assert setup.pipeline.model
    return setup.pipeline.model


def _facts(setup: Setup) -> list[str]:
    """Return the names of the facts to read: the pipeline's own fields, purpose and references."""
    names = [*setup.pipeline.required, *setup.pipeline.fields]
    return [FAULT, PURPOSE, REFERENCES, *(name for name in names if name not in NOT_FACTS)]


def _settings(setup: Setup) -> Fields:
    """Return the step's settings: only what the team has decided about the text itself."""
    return {"style": _model(setup).style, "language": setup.pipeline.language}


SHARED: dict[str, Any] = {
    "consults": ["title", SOURCES, LINK_TARGETS],
    "settings": _settings,
    "effects": [Effect.WRITE_WITH_MODEL],
    "dependency": lambda setup: _model(setup).service,
    "codes": [
        *("model_cut_off", "model_refused", "model_format", "model_input_too_long", "model_link"),
        *("token_cap", "quota_exceeded", "rate_limited", "auth_failed", "missing_field"),
    ],
    "time_limit": 900,
}


@step("brief_by_model", reads=_facts, writes=["brief"], needless_with=["brief", "body"], **SHARED)
def brief(context: StepContext) -> Outputs:
    return _write(context, prompts.BRIEF, ["brief"])


@step(
    "draft_by_model",
    reads=lambda setup: [*_facts(setup), "brief"],
    writes=lambda setup: _model(setup).drafts,
    needless_with=["body"],
    **SHARED,
)
def draft(context: StepContext) -> Outputs:
    page = context.host.page
    written = _write(context, prompts.DRAFT, client.model_of(page.pipeline).drafts)
    given = dict(context.fields)
    # A brief that the model wrote may repeat what a fetched text has told it.
    by_people = [
        page.source.get("brief"),
        *page.overrides.filter(field="brief").values_list("value", flat=True),
    ]
    if all(map(is_blank, by_people)):
        given.pop("brief", None)
    if strays := material.links_not_given(written["body"], given, context.site):
        said = (f"The draft links to {url}, which is not a reference." for url in strays)
        raise StepError.of([Problem("model_link", each, "body") for each in said], partial=written)
    return written


def _write(context: StepContext, task: str, keys: Collection[str]) -> dict[str, str]:
    _check_inputs(context)
    pipeline = context.host.page.pipeline
    question = client.Question(
        f"{task} {material.house_rules(current(pipeline).definition)}",
        material.material_of(context.fields, client.model_of(pipeline).source_characters),
        dict.fromkeys(keys, ()),
    )
    context.progress(note="Waiting for the model")
    answer = client.ask(pipeline, question, context.correlation_id, context.usage)
    return {name: unix_lines(text) for name, text in answer.items()}


def _check_inputs(context: StepContext) -> None:
    """Check the fields first, so that nothing is paid for a page that `validate` would stop."""
    pipeline = current(context.host.page.pipeline).definition
    assert pipeline.model
    coming = [*pipeline.model.writes, *(name for name in NOT_FACTS if name != "title")]
    empty = (n for n in pipeline.required if n not in coming and is_blank(context.fields.get(n)))
    problems = checks.source_fault(context.fields)
    problems = problems or [checks.missing(name, pipeline.label_of(name)) for name in empty]
    if not (problems or set(material.material_of(context.fields, 1)) - {"sources"}):
        problems = [
            Problem("missing_field", "Give the model a title or a brief to go by.", "title")
        ]
    if problems:
        raise StepError.of(problems)
