"""What every scheduler pass shares."""

import logging
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import TypeVar

from jobs import logs
from jobs.models import Job

logger = logging.getLogger(__name__)
Row = TypeVar("Row")

ROWS_PER_PASS = 200


def for_each(rows: Iterable[Row], handle: Callable[[Row], bool]) -> int:
    """Count the rows that `handle` did something about. One bad row never stops the rest."""
    handled = 0
    for row in rows:
        with logs.about(row.pk, row.correlation_id) if isinstance(row, Job) else nullcontext():
            try:
                handled += handle(row)
            except Exception:
                logger.exception("A scheduler pass failed on %s.", row)
    return handled
