from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine import holds
from jobs.models import Action, Dependency, Event
from jobs.models.event import changes_between
from jobs.pipelines.explain import parse
from jobs.pipelines.schema import DependencyDefinition
from jobs.pipelines.validation import check_name
from jobs.values import Fields
from repair.actions.base import checked_reason


@transaction.atomic
def save_limits(actor: Actor, name: str, data: Fields, *, reason: str) -> bool:
    """Set a dependency's limits, and say whether they changed."""
    actor.require(Ability.OPERATE)
    reason = checked_reason(reason)
    check_name(name, "dependency")
    limits = parse(DependencyDefinition, data, f"dependency.{name}").model_dump()
    Dependency.objects.get_or_create(name=name)
    dependency = holds.lock(name)
    changes = changes_between({key: getattr(dependency, key) for key in limits}, limits)
    if changes:
        Dependency.objects.filter(name=name).update(**limits, next_call_at=None)
        subject = f"dependency {name}"
        Event.log(Action.LIMITS_SAVED, actor, subject=subject, reason=reason, changes=changes)
    return bool(changes)
