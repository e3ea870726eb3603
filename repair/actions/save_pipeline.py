from django.db import transaction
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.reported import STEPS_ELSEWHERE
from jobs.errors import Refusal, did_you_mean
from jobs.models import Action, Event, Pipeline, Site
from jobs.models.event import changes_between
from jobs.models.history import sign
from jobs.pipelines.bound import connector_for
from jobs.pipelines.schema import PipelineDefinition
from jobs.pipelines.validation import check_pipeline
from jobs.pipelines.versions import add_version
from jobs.publishing import schedule
from jobs.values import Fields, Value, flattened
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
    stored = _to_store(name, definition, site, existing)
    before = existing.definition | {"removed": existing.removed or None} if existing else {}
    changes = changes_between(flattened(before), flattened(stored))
    if not changes:
        return False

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
    subject = f"pipeline {name}"
    Event.log(Action.PIPELINE_SAVED, actor, subject=subject, reason=reason, changes=changes)
    return True


def _to_store(
    name: str, definition: PipelineDefinition, site: Site, existing: Pipeline | None
) -> dict[str, Value]:
    stored = definition.model_dump(exclude_unset=True)
    if connector_for(site.name, site.definition).runs_elsewhere:
        if tuple(stored.setdefault("steps", list(STEPS_ELSEWHERE))[-2:]) != STEPS_ELSEWHERE:
            raise Refusal(f"The steps of {name} must end with {' and '.join(STEPS_ELSEWHERE)}.")
    elif set(definition.steps) & set(STEPS_ELSEWHERE):
        raise Refusal(f"The steps {' and '.join(STEPS_ELSEWHERE)} need an external site.")
    elif definition.task is None and (
        not existing or "stops" in existing.definition.get("markup", {})
    ):
        # Only a pipeline from release 0.1 lacks the key, and it warns until someone sets it.
        stored["markup"] = {"stops": True} | stored.get("markup", {})
    return stored
