"""Drops large stored values that only old, closed jobs use. No row of the record goes."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from django.db import connection
from django.db.models import Exists, Model, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Length
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.db.sqlite_yield import yield_to_other_writers
from jobs.errors import Refusal
from jobs.models import (
    Action,
    Attempt,
    Blob,
    Event,
    Failure,
    Outcome,
    Page,
    Review,
    Revision,
    SitePost,
    State,
    Thread,
)
from jobs.models.blob import digests_in
from repair.actions.base import checked_reason
from repair.queries.paging import in_chunks

AT_ONCE = 500
OLDER_TRANSACTIONS = """
    SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
    AND backend_type = 'client backend' AND xact_start < %s
"""


@dataclass
class Pruned:
    values: int = 0
    characters: int = 0


def prune(actor: Actor, *, days: int, reason: str, dry_run: bool = False) -> Pruned:
    """Drop the values that only jobs closed over `days` ago use.

    Work can go on meanwhile. A value is condemned first, and any use of it lifts that.
    """
    actor.require(Ability.OPERATE)
    reason = checked_reason(reason)
    if not 1 <= days <= 36_500:
        raise Refusal("Keep at least one day, and at most a hundred years.", field="days")
    before = timezone.now() - timedelta(days=days)
    unneeded = {blob.pk for blob in in_chunks(Blob.objects.only("digest"), "digest")}
    unneeded.difference_update(_needed(before))
    if unneeded and not dry_run:
        for blobs in _few_at_a_time(unneeded):
            blobs.update(condemned=True)
        _wait_for_older_transactions()  # One may have used a value before it was condemned.
        unneeded.difference_update(_needed(before))
    pruned = Pruned()
    for blobs in _few_at_a_time(unneeded):
        blobs = blobs if dry_run else blobs.filter(condemned=True)
        pruned.characters += blobs.aggregate(size=Sum(Length("content"), default=0))["size"]
        pruned.values += blobs.count() if dry_run else blobs.delete()[0]
    if not dry_run:
        detail = {"days": days, **vars(pruned)}
        Event.log(
            Action.PRUNED, actor, subject=f"{pruned.values:,} values", reason=reason, detail=detail
        )
    return pruned


def _needed(before: datetime) -> Iterator[str]:
    recent = Q(job__closed_at=None) | Q(job__closed_at__gte=before)
    completed = Attempt.objects.filter(job__state=State.COMPLETED)
    replaced = completed.filter(
        job__page=OuterRef("job__page"),
        step=OuterRef("step"),
        outcome=Outcome.SUCCEEDED,
        pk__gt=OuterRef("pk"),
    )
    holders: list[tuple[QuerySet[Model], str]] = [
        (Page.objects.all(), "source"),
        (SitePost.objects.all(), "post"),
        (Revision.objects.all(), "content"),
        (Revision.objects.all(), "fields"),
        (Review.objects.all(), "content"),
        (Thread.objects.all(), "seen"),
        (Failure.objects.filter(recent), "attachments"),
        (Attempt.objects.filter(recent), "input"),
        (Attempt.objects.filter(recent), "output"),
        (completed.filter(~Exists(replaced)), "output"),
    ]
    for rows, column in holders:
        for row in in_chunks(rows.filter(**{f"{column}__icontains": "blob"}).only(column)):
            yield from digests_in(getattr(row, column))


def _few_at_a_time(digests: set[str]) -> Iterator[QuerySet[Blob]]:
    remaining = iter(sorted(digests))
    while some := list(islice(remaining, AT_ONCE)):
        yield Blob.objects.filter(pk__in=some)
        yield_to_other_writers()


def _wait_for_older_transactions() -> None:
    """Wait for the transactions that began before now to end.

    SQLite has one writer at a time, so there they have ended already.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            [(now,)] = cursor.execute("SELECT clock_timestamp()")
            while cursor.execute(OLDER_TRANSACTIONS, [now]).fetchone():
                time.sleep(0.1)
