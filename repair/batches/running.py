"""Advances batches, in a scheduler pass. All their progress is in rows, so a restart loses none."""

import time
from datetime import timedelta
from functools import partial
from itertools import takewhile

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from jobs.accounts.actors import SYSTEM, Actor
from jobs.db.sqlite_yield import let_a_waiting_writer_in
from jobs.engine import dispatch
from jobs.engine.periodic import for_each
from jobs.models import (
    Action,
    Batch,
    BatchItem,
    BatchState,
    Event,
    Forecast,
    Result,
    sets,
)
from jobs.models.batch import HALTED
from repair.actions.hide import HIDE
from repair.batches import forecast, outcomes, pace
from repair.batches.apply_item import Applied, actor_of, apply_items, in_order, lock_batch, prepare
from repair.batches.operations import Operation, operation_of
from repair.batches.report import Tally

SECONDS_PER_PASS = 1.0
PREVIEWS_LAST = timedelta(days=7)
ITEMS_FORGOTTEN_AT_ONCE = 2000
LEFT_OUT = "It was expected to fail, and was left out."


def advance_batches() -> int:
    """Advance each busy batch.

    They share the pass's time, so that a large one holds up no other.
    """
    items = BatchItem.objects.filter(batch=OuterRef("pk"))
    unchecked = Exists(items.filter(result=Result.WAITING, forecast=Forecast.UNCHECKED))
    watched = Exists(items.filter(result=Result.RUNNING))
    busy = Q(state=BatchState.RUNNING) | Q(unchecked, state=BatchState.PREVIEW)
    busy |= Q(watched, state__in=[*HALTED, BatchState.CANCELLED])
    batches = list(Batch.objects.filter(busy).select_related("author").order_by("id"))
    return for_each(batches, lambda batch: _advance(batch, SECONDS_PER_PASS / len(batches)))


def forget_previews() -> int:
    """Delete expired and discarded previews.

    A batch that was never started is on no record, and may hold a great many rows.
    """
    expired = Q(created_at__lt=timezone.now() - PREVIEWS_LAST)
    discarded = Q(
        Exists(BatchItem.objects.filter(batch=OuterRef("pk"))), state=BatchState.CANCELLED
    )
    return for_each(list(Batch.objects.filter(expired | discarded, started_at=None)[:20]), _forget)


def log(action: Action, actor: Actor, batch: Batch, reason: str) -> None:
    subject = f"{batch}: {operation_of(batch)}"
    Event.log(action, actor, batch_id=batch.pk, subject=subject, reason=reason, automatic=False)


def _advance(batch: Batch, seconds: float) -> bool:
    deadline, operation, actor = time.monotonic() + seconds, operation_of(batch), actor_of(batch)
    did = batch.started_at is not None and _take_stock(batch, operation, actor)
    while time.monotonic() < deadline:
        applied = batch.state == BatchState.RUNNING and _apply_next(batch.pk, operation, actor)
        is_checked = batch.state in (BatchState.PREVIEW, BatchState.RUNNING)
        if not (applied or (is_checked and forecast.check_some(batch, seconds))):
            break
        did = True
    return did


def _apply_next(batch_id: int, operation: Operation, actor: Actor) -> bool:
    batch = Batch.objects.get(pk=batch_id)
    items = _next_items(batch, operation) if batch.state == BatchState.RUNNING else []
    if items and not _is_left_out(batch, items[0]):
        items = list(prepare(operation, actor, items[: pace.left_today(batch)]))
    left = items
    while left and (taken := _apply_some(batch_id, operation, actor, left)):
        left = left[taken:]
        let_a_waiting_writer_in()
    if left != items and operation.runs:
        dispatch.wake_workers()
    return left != items


@transaction.atomic
def _apply_some(batch_id: int, operation: Operation, actor: Actor, items: list[BatchItem]) -> int:
    """Apply the first of these items, and say how many. Another process may have been quicker."""
    batch = lock_batch(batch_id)
    items = items[: _room(batch, operation)] if batch.state == BatchState.RUNNING else []
    waiting = batch.items.filter(pk__in=[item.pk for item in items], result=Result.WAITING)
    if not items or waiting.count() < len(items):
        return 0
    if _is_left_out(batch, items[0]):
        return waiting.update(result=Result.SKIPPED, why=LEFT_OUT)
    if not (items := items[: pace.left_today(batch)]):
        return 0
    as_previewed = list(takewhile(partial(_is_as_previewed, batch, operation), items))
    if not as_previewed:
        label = items[0].job.pipeline.label
        _stop(batch, f"{label} has changed since the preview. Resume to use it as it is.")
        batch.save()
        return 0
    results = apply_items(batch, operation, actor, as_previewed)
    with sets.together():
        for item, applied in zip(items, results, strict=False):
            _note(item, applied)
    return len(results)


def _is_left_out(batch: Batch, item: BatchItem) -> bool:
    return batch.leave_failing and item.forecast == Forecast.FAILS


def _room(batch: Batch, operation: Operation) -> int:
    is_paced = operation.runs or operation.hides
    return max(min(operation.chunk, pace.room(batch)), 0) if is_paced else operation.chunk


def _is_as_previewed(batch: Batch, operation: Operation, item: BatchItem) -> bool:
    return not operation.runs or (item.job.pipeline.current_id or 0) <= batch.newest_version


def _note(item: BatchItem, applied: Applied | str) -> None:
    if isinstance(applied, str):
        item.result, item.why = Result.SKIPPED, applied
    else:
        awaited = applied.started or applied.events[-1].action in HIDE
        item.result = Result.RUNNING if awaited else Result.SUCCEEDED
        item.applied_at, item.last_event_id = sets.now(), applied.events[-1].id
    sets.change(item, ["result", "why", "applied_at", "last_event_id"])


def _next_items(batch: Batch, operation: Operation) -> list[BatchItem]:
    """Return the items that may be applied now, which all have the same forecast.

    Those that are expected to fail go last, or one might take a URL that was promised.
    """
    waiting = in_order(batch.items.filter(result=Result.WAITING), with_jobs=operation.runs)
    if not (most := _room(batch, operation)):
        return []
    if items := list(waiting.filter(forecast=Forecast.PASSES)[:most]):
        return items
    if not operation.runs:  # It has no run to predict.
        return list(waiting.filter(forecast=Forecast.UNCHECKED)[:most])
    ahead = batch.items.filter(result=Result.RUNNING, forecast=Forecast.PASSES)
    if forecast.unchecked(batch).exists() or ahead.exists():
        return []
    return list(waiting.filter(forecast=Forecast.FAILS)[:most])


def _take_stock(seen: Batch, operation: Operation, actor: Actor) -> bool:
    """Record the runs that have ended, and stop or finish the batch if it is time."""
    allowed = actor.can(operation.ability) or seen.state != BatchState.RUNNING
    if allowed and _open(seen).exists() and not outcomes.at_rest(seen).exists():
        return False
    with transaction.atomic():
        batch = lock_batch(seen.pk)
        why = "" if allowed else f"{actor.name} may no longer change jobs."
        for item in outcomes.record(batch, operation):
            pace.note_result(batch, item)
            why = pace.reason_to_stop(batch) or why
        if batch.ended_at is None and not _open(batch).exists():
            batch.finish()
            log(Action.BATCH_FINISHED, SYSTEM, batch, Tally.of(batch).summary)
        elif why and batch.state == BatchState.RUNNING:
            _stop(batch, why)
        batch.save()
    return True


def _stop(batch: Batch, why: str) -> None:
    batch.stop(why)
    log(Action.BATCH_STOPPED, SYSTEM, batch, why)


def _open(batch: Batch) -> QuerySet[BatchItem]:
    return batch.items.filter(result__in=[Result.WAITING, Result.RUNNING])


@transaction.atomic
def _forget(seen: Batch) -> bool:
    batch = lock_batch(seen.pk)
    if batch.started_at:
        return False
    if batch.state == BatchState.PREVIEW:
        batch.cancel("The preview was too old to start.")
        batch.save()
    some = batch.items.values("id")[:ITEMS_FORGOTTEN_AT_ONCE]
    if (
        not BatchItem.objects.filter(pk__in=some).delete()[0]
        and batch.created_at < timezone.now() - PREVIEWS_LAST
    ):
        batch.delete()
    return True
