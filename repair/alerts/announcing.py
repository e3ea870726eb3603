"""Puts an alert's beginning or end in the outbox, for all who want it."""

from django.conf import settings

from jobs.accounts.mentions import people
from jobs.accounts.models import Mail, User
from jobs.models import Alert, Channel, Message
from jobs.values import Fields
from repair.alerts.channels import outlet_for
from repair.alerts.wording import CLEARED, RAISED, whole_url


def announce(alert: Alert) -> None:
    told = {
        "alert": alert,
        "type": CLEARED if alert.cleared_at else RAISED,
        "data": alert_json(alert),
    }
    channels = [c for c in Channel.objects.all() if outlet_for(c.name, c.definition).takes(alert)]
    users = [user for user in reachable_users() if Mail.ALERTS in user.wanted_mail]
    Message.objects.bulk_create(
        [*(Message(channel=c, **told) for c in channels), *(Message(user=u, **told) for u in users)]
    )


def reachable_users() -> list[User]:
    return [user for user in people() if user.email] if settings.MENDERY_SENDS_MAIL else []


def alert_json(alert: Alert) -> Fields:
    times = {name: getattr(alert, name) for name in ("raised_at", "cleared_at", "muted_until")}
    return {
        "id": alert.pk,
        "kind": alert.kind,
        "message": alert.message,
        "pipeline": alert.pipeline and alert.pipeline.name,
        "pipeline_label": alert.pipeline and alert.pipeline.label,
        **{
            name: alert.detail.get(name) or None for name in ("step", "code", "field", "dependency")
        },
        "url": whole_url(alert.link),
        "acknowledged_by": alert.acknowledged_by or None,
        **{name: moment and moment.isoformat() for name, moment in times.items()},
    }
