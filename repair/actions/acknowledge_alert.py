"""Acknowledges and mutes an alert. Neither clears it: only the end of its cause does."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Alert, Event
from repair.actions.base import checked_reason

LONGEST_MUTE_HOURS = 24 * 90


@transaction.atomic
def acknowledge(actor: Actor, alert: Alert) -> Alert:
    """Record that someone is looking at an alert."""
    actor.require(Ability.REPAIR)
    alert = _locked(alert)
    if alert.cleared_at:
        raise Refusal("This alert has cleared.")
    if not alert.acknowledged_by:
        alert.acknowledged_by = actor.name
        _save(alert, Action.ALERT_ACKNOWLEDGED, actor, "")
    return alert


@transaction.atomic
def mute(actor: Actor, alert: Alert, *, hours: int, reason: str) -> Alert:
    """Send nothing about an alert, or about its return, for this long. With 0, end the mute."""
    actor.require(Ability.MANAGE)
    reason = checked_reason(reason)
    if not 0 <= hours <= LONGEST_MUTE_HOURS:
        raise Refusal(f"Mute it for up to {LONGEST_MUTE_HOURS:,} hours.", field="hours")
    alert = _locked(Alert.objects.filter(key=alert.key).latest("id"))
    alert.muted_until = timezone.now() + timedelta(hours=hours) if hours else None
    _save(alert, Action.ALERT_MUTED if hours else Action.ALERT_UNMUTED, actor, reason)
    return alert


def _locked(alert: Alert) -> Alert:
    return Alert.objects.select_for_update().get(pk=alert.pk)


def _save(alert: Alert, action: Action, actor: Actor, reason: str) -> None:
    alert.save()
    until = {"until": alert.muted_until and alert.muted_until.isoformat()}
    Event.log(
        action, actor, subject=f"alert {alert.pk}: {alert.message}", reason=reason, detail=until
    )
