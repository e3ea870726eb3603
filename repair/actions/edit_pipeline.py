"""What a lead may change of a pipeline: its templates and its checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.preview import preview
from jobs.errors import Conflict, Refusal
from jobs.models import Job, Pipeline, Site
from jobs.pipelines import bound
from jobs.pipelines.validation import check_pipeline
from jobs.planning.plan import Plan
from jobs.values import Fields, as_text, stored_as
from repair.actions.save_pipeline import store_pipeline
from repair.queries import queue

SAMPLE = 100


@dataclass(frozen=True)
class Edit:
    """A change to a pipeline's templates and checks. None leaves that part as it is."""

    templates: Mapping[str, str] | None = None
    required: Sequence[str] | None = None
    limits: Mapping[str, Mapping[str, int]] | None = None
    fields: Mapping[str, Fields] | None = None
    markup: Fields | None = None
    seo: bool | None = None
    copy_images: str | None = None

    def applied_to(self, pipeline: Pipeline) -> Fields:
        given = {key: part for key, part in vars(self).items() if part is not None}
        parts = stored_as(given, "The edit")
        kept = {key: part for key, part in parts.items() if part or key in pipeline.definition}
        if "markup" in kept:  # Its keys are settings of their own, so one that is left out stays.
            kept["markup"] = pipeline.definition.get("markup", {}) | kept["markup"]
        return {**pipeline.definition, **kept}


@dataclass(frozen=True)
class Effect:
    failed: int
    tried: list[tuple[Job, str, str]]
    """Each job, the path that it would have, and what would still be wrong, if anything."""

    @property
    def passing(self) -> int:
        return sum(not problem for _, _, problem in self.tried)


def effect_of(actor: Actor, pipeline: Pipeline, edit: Edit) -> Effect:
    """Try the edit on the pipeline's most urgent failed jobs. Nothing is stored."""
    actor.require(Ability.MANAGE)
    definition = check_pipeline(pipeline.name, edit.applied_to(pipeline))
    proposed = bound.redefined(bound.current(pipeline), definition)
    failed = Job.objects.in_repair().filter(pipeline=pipeline)
    tried, paths = [], set()
    for job in failed.select_related("page", "pipeline", "failure").order_by(*queue.ORDER)[:SAMPLE]:
        result = preview(replace(Plan.load(job), pipeline=proposed))
        path = as_text(result.fields.get("path"))
        problem = result.problems[0].message if result.problems else ""
        if not problem and job.failure and job.failure.step not in result.tried:
            problem = f"It stopped for another reason: {job.failure.message}"
        if not problem and path in paths:
            problem = "Another of these jobs would take its URL first."
        if not problem and path:
            paths.add(path)
        tried.append((job, path, problem))
    return Effect(failed.count(), tried)


@transaction.atomic
def edit_pipeline(
    actor: Actor, pipeline: Pipeline, edit: Edit, *, reason: str, version: int | None = None
) -> None:
    actor.require(Ability.MANAGE)
    Site.objects.select_for_update(no_key=True).get(pk=pipeline.site_id)
    pipeline = Pipeline.objects.select_for_update(no_key=True).get(pk=pipeline.pk)
    latest = pipeline.versions.latest("number")
    if version not in (None, latest.number):
        raise Conflict(
            f"{latest.author} saved {latest} while you had this open. Nothing was saved."
        )
    if pipeline.removed:
        raise Refusal(f"The pipeline {pipeline} was removed.")
    if not store_pipeline(actor, pipeline.name, edit.applied_to(pipeline), reason):
        raise Refusal("Nothing was changed, so there is nothing to save.")
