"""The helpers that every scheduler pass shares."""

import logging
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from datetime import timedelta
from typing import TypeVar

from django.db.models import Model, Q, QuerySet
from django.utils import timezone

from jobs import logs
from jobs.models import Job

logger = logging.getLogger(__name__)
Row = TypeVar("Row")
M = TypeVar("M", bound=Model)

ROWS_PER_PASS = 200
USUALLY_DONE_IN = timedelta(minutes=2)


def for_each(rows: Iterable[Row], handle: Callable[[Row], bool]) -> int:
    """Call `handle` on each row, and count those it acted on. One bad row never stops the rest."""
    handled = 0
    for row in rows:
        with logs.about(row.pk, row.correlation_id) if isinstance(row, Job) else nullcontext():
            try:
                handled += handle(row)
            except Exception:
                logger.exception("A scheduler pass failed on %s.", row)
    return handled


def postpone(row: M, column: str, by: timedelta, **also: object) -> QuerySet[M] | None:
    """Claim a row that is due, by moving its time on. None means that another process was first.

    The result matches the row for as long as nobody else has set that time. If this process dies,
    the row simply falls due again.
    """
    same, later = type(row)._default_manager.filter(pk=row.pk), timezone.now() + by
    due = getattr(row, column)
    claimed = due is not None and same.filter(**{column: due}).update(**{column: later}, **also)
    return same.filter(**{column: later}) if claimed else None


def due_or_claimed(column: str, by: timedelta) -> Q:
    """Match the rows that are due, and those that `postpone` has only just moved on `by` this much.

    A screen that waited only for the first would stop in the middle of the work.
    """
    now = timezone.now()
    just_moved = (now + by - USUALLY_DONE_IN, now + by)
    return Q((f"{column}__lte", now)) | Q((f"{column}__range", just_moved))
