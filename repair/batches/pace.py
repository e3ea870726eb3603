"""How fast a batch may go, and when it stops itself."""

from datetime import datetime, timedelta

from django.utils import timezone

from jobs.models import Batch, BatchItem, Forecast, Result

TRIAL = 5
WIDEST = 100
JUDGED = 50
FEWEST_SURPRISES = 2
MOST_SURPRISE_RATE = 0.2
DAY = timedelta(days=1)

SUCCESS, FORESEEN, SURPRISE, NEITHER = "+", "=", "!", "."


def note_result(batch: Batch, item: BatchItem) -> None:
    failure = FORESEEN if item.forecast == Forecast.FAILS else SURPRISE
    mark = {Result.SUCCEEDED: SUCCESS, Result.FAILED: failure}.get(Result(item.result), NEITHER)
    batch.results = (batch.results + mark)[-WIDEST:]


def room(batch: Batch) -> int:
    """Say how many more jobs the batch may start.

    The first few must all end. After that, as many may run at once as have lately succeeded.
    """
    running = batch.items.filter(result=Result.RUNNING).count()
    if len(batch.results) < TRIAL:
        return TRIAL - running - len(batch.results)
    return max(TRIAL, batch.results.count(SUCCESS)) - running


def left_today(batch: Batch) -> int | None:
    if batch.per_day is None:
        return None
    return max(batch.per_day - batch.items.filter(applied_at__gt=timezone.now() - DAY).count(), 0)


def next_allowance(batch: Batch) -> datetime | None:
    """Return when the batch may go on, if it has taken its number of jobs in the last 24 hours."""
    if batch.per_day is None:
        return None
    today = batch.items.filter(applied_at__gt=timezone.now() - DAY).order_by("-applied_at")
    oldest = today.values_list("applied_at", flat=True)[batch.per_day - 1 : batch.per_day].first()
    return oldest and oldest + DAY


def reason_to_stop(batch: Batch) -> str:
    judged = batch.results[-JUDGED:]
    surprises = judged.count(SURPRISE)
    if surprises >= FEWEST_SURPRISES and surprises >= MOST_SURPRISE_RATE * len(judged):
        return (
            f"{surprises} of the last {len(judged)} jobs failed, "
            "although the preview expected them to pass."
        )
    # A fix that is known to be bad. An undo is expected to bring the old failures back.
    if judged.endswith(FORESEEN) and judged.count(FORESEEN) == TRIAL and not batch.resumed:
        expected = batch.items.filter(forecast=Forecast.FAILS).count()
        if 2 * expected > batch.total and batch.action != "undo":
            return f"Most of its jobs were expected to fail, and the first {TRIAL} of those have."
    return ""
