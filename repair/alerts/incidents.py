"""Keeps one alert for each incident, in a pass, and says when it begins and ends."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from jobs.models import Alert, AlertKind
from repair.alerts import announcing, conditions, imports, spikes
from repair.alerts.conditions import Condition
from repair.queries import bookmarks

# So that something which comes and goes is one incident.
CLEARS_AFTER = timedelta(minutes=5)
# A cause that has just been announced as new, and turns out to be a spike, is the same news.
SAME_NEWS_WITHIN = timedelta(minutes=15)


def open_alerts() -> QuerySet[Alert]:
    return Alert.objects.filter(cleared_at=None)


def unacknowledged() -> QuerySet[Alert]:
    return open_alerts().filter(acknowledged_by="").exclude(muted_until__gt=timezone.now())


def watch_for_incidents() -> int:
    """Raise and clear alerts to match what is wrong now.

    It looks before it locks, since on SQLite the lock would keep every writer waiting.
    """
    seen = {alert.key: alert for alert in open_alerts()}
    others = (
        conditions.unknown_errors,
        conditions.escalations,
        conditions.holds,
        conditions.ageing_backlogs,
        conditions.sources,
    )
    found = [condition for source in (*others, conditions.no_worker) for condition in source()]
    imported = imports.recent_imports(seen)
    found += [*imported.summaries, *spikes.rising_causes(seen, found, imported)]
    return _bring_in_line({condition.key: condition for condition in found}) if found or seen else 0


@transaction.atomic
def _bring_in_line(found: dict[str, Condition]) -> int:
    bookmarks.locked("alerts")
    now, news = timezone.now(), 0
    alerts = {alert.key: alert for alert in open_alerts().select_for_update()}
    for key, alert in list(alerts.items()):
        if key not in found and now - alert.seen_at >= CLEARS_AFTER:
            alert.cleared_at = now
            alerts.pop(key).save()
            # An import's summary tells of something that happened, and has no end to tell of.
            if alert.announced and not alert.is_muted and alert.kind != AlertKind.IMPORT:
                announcing.announce(alert)
            news += 1
    for key, condition in found.items():
        alert = alerts.get(key) or _begin(key)
        if alert.kind == AlertKind.SPIKE and condition.kind == AlertKind.NEW_CAUSE:
            continue  # Another scheduler has seen more since.
        if alert.pk and alert.kind != condition.kind and now - alert.raised_at > SAME_NEWS_WITHIN:
            alert.announced, alert.acknowledged_by = False, ""
        alert.kind, alert.message, alert.link = condition.kind, condition.message, condition.link
        alert.pipeline_id, alert.detail, alert.seen_at = (
            condition.pipeline_id,
            dict(condition.detail),
            now,
        )
        is_news = not (alert.announced or alert.is_muted)
        alert.announced = alert.announced or is_news
        alert.save()
        if is_news:
            announcing.announce(alert)
        news += is_news
    return news


def _begin(key: str) -> Alert:
    """Return a new alert, not yet saved. A mute outlasts the incident that it was made in."""
    last = Alert.objects.filter(key=key).order_by("id").last()
    return Alert(key=key, muted_until=last.muted_until if last and last.is_muted else None)
