"""An engineer's holds. They last until an engineer releases them."""

from django.db import transaction
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine import holds
from jobs.errors import Refusal
from jobs.models import Action, Dependency, Event, Pipeline
from repair.actions.base import checked_reason


@transaction.atomic
def hold(actor: Actor, target: Dependency | Pipeline, *, reason: str) -> None:
    actor.require(Ability.OPERATE)
    reason = checked_reason(reason)
    if isinstance(target, Dependency):
        holds.hold(holds.lock(target.name), actor, reason)
        return
    Pipeline.objects.filter(pk=target.pk).update(held_at=timezone.now(), hold_reason=reason)
    Event.log(Action.HELD, actor, subject=f"pipeline {target}", reason=reason)


@transaction.atomic
def release_hold(actor: Actor, target: Dependency | Pipeline, *, reason: str) -> None:
    actor.require(Ability.OPERATE)
    reason = checked_reason(reason)
    held = type(target).objects.filter(pk=target.pk, held_at__isnull=False)
    if not held.select_for_update(no_key=True).exists():
        raise Refusal(f"{target} is not on hold.")
    if isinstance(target, Dependency):
        holds.release(holds.lock(target.name), actor, reason)
        return
    held.update(held_at=None, hold_reason="")
    Event.log(Action.HOLD_RELEASED, actor, subject=f"pipeline {target}", reason=reason)
