"""Joins the audit log to the failures that its events name."""

from collections.abc import Iterable, Iterator
from itertools import islice

from django.db.models import BigIntegerField, Exists, OuterRef, Q
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast

from jobs.db.searching import Holds
from jobs.models import Action, Event, Failure
from repair.queries.paging import CHUNK_SIZE

ON_A_FAILURE = (Action.FAILED, Action.RETRY_SCHEDULED)


def with_failures(events: Iterable[Event]) -> Iterator[tuple[Event, Failure | None]]:
    """Yield each event with the failure that it names, if any, in one query for each chunk."""
    remaining = iter(events)
    while chunk := list(islice(remaining, CHUNK_SIZE)):
        ids = [e.detail.get("failure") if e.action in ON_A_FAILURE else None for e in chunk]
        failures = Failure.objects.defer("attachments").in_bulk(list(filter(None, ids)))
        yield from zip(chunk, map(failures.get, ids), strict=True)


def failure_holds(word: str) -> Q:
    """Return the condition for events whose failure has a word in its step, code or sentence."""
    named = Cast(KeyTextTransform("failure", OuterRef("detail")), BigIntegerField())
    holds = Q(*(Holds(column, word) for column in ("step", "code", "message")), _connector=Q.OR)
    return Q(action__in=ON_A_FAILURE) & Q(Exists(Failure.objects.filter(holds, pk=named)))
