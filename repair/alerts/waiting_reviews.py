"""Sends the channels that ask for it a summary of the reviews that wait."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Min
from django.urls import reverse
from django.utils import timezone

from jobs.models import Channel, Message
from jobs.pipelines.bound import step_label
from jobs.values import Fields
from repair.alerts.channels import outlet_for
from repair.alerts.wording import REVIEWS, whole_url
from repair.queries import bookmarks, queue


def summarise_reviews() -> int:
    """Send each such channel its summary, if that is due and any review waits."""
    sent = 0
    for channel in Channel.objects.order_by("id"):
        outlet = outlet_for(channel.name, channel.definition)
        if not (outlet.active and outlet.reviews_every_hours):
            continue
        since = timezone.now() - timedelta(hours=outlet.reviews_every_hours)
        recent = Message.objects.filter(channel=channel, type=REVIEWS, created_at__gt=since)
        if recent.exists() or not (items := _waiting(outlet.pipelines)):
            continue
        with transaction.atomic():
            bookmarks.locked("alerts")
            if not recent.exists():
                data = {"items": items, "count": sum(item["count"] for item in items)}
                Message.objects.create(channel=channel, type=REVIEWS, data=data)
                sent += 1
    return sent


def _waiting(pipelines: list[str]) -> list[Fields]:
    jobs = queue.awaiting_review().filter(**{"pipeline__name__in": pipelines} if pipelines else {})
    gates = jobs.values_list("pipeline__name", "pipeline__label", "step")
    rows = gates.annotate(Count("id"), oldest=Min("state_since")).order_by("oldest")
    return [
        {
            "pipeline": name,
            "pipeline_label": label,
            "gate": step_label(step),
            "count": count,
            "since": oldest.isoformat(),
            "url": whole_url(reverse("reviews", query={"tab": "all", "pipeline": name})),
        }
        for name, label, step, count, oldest in rows
    ]
