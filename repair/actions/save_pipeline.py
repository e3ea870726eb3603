from django.db import transaction
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.reported import STEPS_ELSEWHERE
from jobs.errors import Refusal, did_you_mean
from jobs.intake import rekeying
from jobs.models import Action, Pipeline, Site
from jobs.models.event import changes_between
from jobs.models.history import sign
from jobs.pipelines.bound import as_if, connector_for
from jobs.pipelines.schema import PipelineDefinition
from jobs.pipelines.validation import check_pipeline
from jobs.pipelines.versions import add_version
from jobs.publishing import schedule
from jobs.sdk import Connector
from jobs.values import Fields, Value, flattened
from repair.actions import set_up
from repair.actions.base import checked_reason

DECIDE_PRIORITY = ("priority", "priority_rules", "high_demand", "ageing_days", "risk", "contract")


@transaction.atomic
def save_pipeline(actor: Actor, name: str, data: Fields, *, reason: str) -> bool:
    """Create, update or bring back a pipeline, and say whether it changed."""
    actor.require(Ability.OPERATE)
    return store_pipeline(actor, name, data, reason)


def store_pipeline(actor: Actor, name: str, data: Fields, reason: str) -> bool:
    """Save a pipeline, and say whether it changed.

    It is for actions that have checked the actor's right to this change, in their transaction.
    """
    reason = checked_reason(reason)
    definition = check_pipeline(name, data)
    site = Site.objects.select_for_update(no_key=True).filter(name=definition.site).first()
    if site is None:
        nearest = did_you_mean(definition.site, Site.objects.values_list("name", flat=True))
        raise Refusal(f"The pipeline {name} names the unknown site “{definition.site}”.{nearest}")

    existing = Pipeline.objects.select_for_update(no_key=True).filter(name=name).first()
    if existing and existing.site != site and existing.pages.exists():
        raise Refusal(f"The pipeline {name} has pages on {existing.site}, so it cannot move.")
    if existing and existing.is_task != (definition.task is not None):
        raise Refusal(f"The pipeline {name} cannot become a task, or stop being one.")
    if existing is None:
        set_up.check_no_twin(name, "pipeline", Pipeline.objects.values_list("name", flat=True))
    stored = as_stored(name, data, connector_for(site.name, site.definition), existing)
    before = existing.definition | {"removed": existing.removed or None} if existing else {}
    changes = changes_between(flattened(before), flattened(stored))
    if not changes:
        return False
    if existing:
        rekeying.rekey(existing, definition)

    pipeline = existing or Pipeline(name=name, is_task=definition.task is not None)
    pipeline.site, pipeline.definition, pipeline.removed = site, stored, False
    pipeline.label = definition.label or name.replace("_", " ").replace("-", " ").capitalize()
    sign(pipeline, actor, reason)
    pipeline.save()
    add_version(pipeline, actor, reason)
    if any(change["field"].split(".")[0] in DECIDE_PRIORITY for change in changes):
        pipeline.jobs.open().update(priority_at=timezone.now())
    if any(change["field"] == "monitor.every_days" for change in changes):
        schedule.start_over(pipeline)
    changes += set_up.settle_credential(actor, f"pipeline {name}", definition.source.url or "", "")
    set_up.log_saved(Action.PIPELINE_SAVED, actor, f"pipeline {name}", reason, changes)
    return True


def as_stored(name: str, data: Fields, site: Connector, existing: Pipeline | None) -> Fields:
    """Check a pipeline's table, and fill in what saving it would."""
    return _to_store(name, _for_its_site(name, data, site, existing), site, existing)


def as_proposed(pipeline: Pipeline, data: Fields, site: Connector) -> Pipeline:
    """Return the pipeline as it would be with this table, to try that. A new one has the id 0."""
    stored = as_stored(pipeline.name, data, site, pipeline if pipeline.pk else None)
    return as_if(pipeline, PipelineDefinition.model_validate(stored), site)


def _for_its_site(
    name: str, data: Fields, connector: Connector, existing: Pipeline | None
) -> PipelineDefinition:
    """Check what a pipeline asks of its site, and fill in what suits that site."""
    definition = check_pipeline(name, data)
    if definition.markup.shortcodes and connector.folder:
        raise Refusal(f"The pipeline {name} allows shortcodes, but a static site runs none.")
    for key in definition.site_fields:
        if fault := connector.fault_in_field(key):
            raise Refusal(f"“pipeline.{name}.site_fields” names “{key}”, which {fault}.")
    is_open = "copy_images" not in definition.model_fields_set and definition.task is None
    if (
        connector.needs_uploads
        and is_open
        and (not existing or "copy_images" in existing.definition)
    ):
        return check_pipeline(name, {**data, "copy_images": "featured"})
    return definition


def _to_store(
    name: str, definition: PipelineDefinition, site: Connector, existing: Pipeline | None
) -> dict[str, Value]:
    stored = definition.model_dump(exclude_unset=True)
    if site.runs_elsewhere:
        if tuple(stored.setdefault("steps", list(STEPS_ELSEWHERE))[-2:]) != STEPS_ELSEWHERE:
            raise Refusal(f"The steps of {name} must end with {' and '.join(STEPS_ELSEWHERE)}.")
    elif set(definition.steps) & set(STEPS_ELSEWHERE):
        raise Refusal(f"The steps {' and '.join(STEPS_ELSEWHERE)} need an external site.")
    elif definition.task is None:
        # Only a pipeline from release 0.1 lacks these keys. It stays as it was until they are set.
        if not existing or "stops" in existing.definition.get("markup", {}):
            stored["markup"] = {"stops": True} | stored.get("markup", {})
        if not existing or "seo" in existing.definition:
            stored.setdefault("seo", existing.definition["seo"] if existing else True)
    return stored
