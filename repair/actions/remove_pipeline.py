from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Event, Pipeline
from jobs.models.history import sign
from repair.actions.base import checked_reason


@transaction.atomic
def remove_pipeline(actor: Actor, pipeline: Pipeline, *, reason: str) -> None:
    """Remove a pipeline.

    Its jobs stop before their next step, and keep their record. Saving it brings it back.
    """
    actor.require(Ability.OPERATE)
    reason = checked_reason(reason)
    pipeline = Pipeline.objects.select_for_update(no_key=True).get(pk=pipeline.pk)
    if pipeline.removed:
        raise Refusal(f"The pipeline {pipeline} is removed already.")
    pipeline.removed = True
    sign(pipeline, actor, reason)
    pipeline.save()
    Event.log(Action.PIPELINE_REMOVED, actor, subject=f"pipeline {pipeline}", reason=reason)
