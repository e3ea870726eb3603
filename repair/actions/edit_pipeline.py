"""What a lead may change of a pipeline: all but its steps, its model and what it may reach."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Conflict, Refusal
from jobs.models import Pipeline, Site
from jobs.values import Fields, stored_as
from repair.actions.save_pipeline import store_pipeline
from repair.queries.lookups import user_named

UNSET_IF_EMPTY = ("key", "review_sample", "label", "copy_images")


@dataclass(frozen=True)
class Edit:
    """A change to a pipeline. None leaves that part as it is."""

    templates: Mapping[str, str] | None = None
    required: Sequence[str] | None = None
    limits: Mapping[str, Mapping[str, int]] | None = None
    fields: Mapping[str, Fields] | None = None
    markup: Fields | None = None
    seo: bool | None = None
    copy_images: str | None = None
    label: str | None = None
    key: str | None = None
    site_fields: Mapping[str, str] | None = None
    gates: Sequence[str] | None = None
    reviewers: Mapping[str, Sequence[str]] | None = None
    """For each of these gates, who may decide it. With nobody named, any reviewer may."""
    review_sample: int | None = None
    """0 allows no review by sample."""

    def applied_to(self, pipeline: Pipeline) -> Fields:
        given = {key: part for key, part in vars(self).items() if part is not None}
        parts = stored_as(given, "The edit")
        kept = {key: part for key, part in parts.items() if part or key in pipeline.definition}
        if "markup" in kept:  # Its keys are settings of their own, so one that is left out stays.
            kept["markup"] = pipeline.definition.get("markup", {}) | kept["markup"]
        own = dict(pipeline.definition.get("gate", {}))
        for gate, names in kept.pop("reviewers", {}).items():
            for name in set(names) - set(own.get(gate, {}).get("reviewers", ())):
                _check_may_review(name)
            own[gate] = own.get(gate, {}) | {"reviewers": names}
        table = {**pipeline.definition, **kept} | ({"gate": own} if own else {})
        return {key: part for key, part in table.items() if part or key not in UNSET_IF_EMPTY}


def _check_may_review(name: str) -> None:
    if Ability.REVIEW not in user_named(name).abilities:
        raise Refusal(f"{name} has no role that may decide reviews.", field="reviewers")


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
