"""Records which workers and schedulers are running."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet, Sum
from django.db.models.functions import Now

from jobs.models import Presence

ANNOUNCE_SECONDS = 5
ABSENT_AFTER = timedelta(seconds=30)
FORGOTTEN_AFTER = timedelta(days=1)


@transaction.atomic
def announce(kind: Presence.Kind, name: str, slots: int = 0) -> None:
    if not Presence.objects.filter(kind=kind, name=name).update(seen_at=Now(), slots=slots):
        Presence.objects.filter(seen_at__lt=Now() - FORGOTTEN_AFTER).delete()
        arrival = Presence(kind=kind, name=name, slots=slots, since=Now(), seen_at=Now())
        Presence.objects.bulk_create([arrival], ignore_conflicts=True)


def leave(kind: Presence.Kind, name: str) -> None:
    Presence.objects.filter(kind=kind, name=name).delete()


def present(kind: Presence.Kind) -> QuerySet[Presence]:
    return Presence.objects.filter(kind=kind, seen_at__gt=Now() - ABSENT_AFTER)


def worker_slots() -> int:
    return present(Presence.Kind.WORKER).aggregate(slots=Sum("slots"))["slots"] or 0
