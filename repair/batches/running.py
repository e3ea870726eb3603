"""The scheduler's pass for batches. All their progress is in rows, so a restart loses none."""

import time
from datetime import timedelta
from functools import partial

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from jobs.accounts.actors import SYSTEM, Actor
from jobs.accounts.roles import Ability
from jobs.engine import dispatch
from jobs.engine.passes import for_each
from jobs.models import (
    Action,
    Batch,
    BatchItem,
    BatchState,
    Event,
    Failure,
    Forecast,
    Result,
    State,
)
from jobs.models.batch import HALTED
from jobs.models.states import IN_REPAIR
from repair.batches import forecast, pace
from repair.batches.report import Tally
from repair.batches.turns import Turn, actor_of, lock_batch, or_why_not, take_turn
from repair.batches.verbs import Verb, verb_of

SECONDS_PER_PASS = 1.0
PREVIEWS_LAST = timedelta(days=7)
ITEMS_FORGOTTEN_AT_ONCE = 2000
LEFT_OUT = "It was expected to fail, and was left out."
ENDS: dict[str, str] = {
    Action.REVIEW_REQUESTED: "It waits for a review.",
    Action.SCHEDULED: "It waits for its time to publish.",
    Action.PAUSED: "It paused after the step that had failed.",
}


def advance_batches() -> int:
    """The batches share the pass's time, so that a large one holds up no other."""
    items = BatchItem.objects.filter(batch=OuterRef("pk"))
    unchecked = Exists(items.filter(result=Result.WAITING, forecast=Forecast.UNCHECKED))
    watched = Exists(items.filter(result=Result.RUNNING))
    busy = Q(state=BatchState.RUNNING) | Q(unchecked, state=BatchState.PREVIEW)
    busy |= Q(watched, state__in=[*HALTED, BatchState.CANCELLED])
    batches = list(Batch.objects.filter(busy).select_related("author").order_by("id"))
    return for_each(batches, lambda batch: _advance(batch, SECONDS_PER_PASS / len(batches)))


def forget_previews() -> int:
    """A batch that was never started is on no record, and may hold a great many rows."""
    old = Q(state=BatchState.CANCELLED) | Q(created_at__lt=timezone.now() - PREVIEWS_LAST)
    return for_each(list(Batch.objects.filter(old, started_at=None)[:20]), _forget)


def log(action: Action, actor: Actor, batch: Batch, reason: str) -> None:
    subject = f"{batch}: {verb_of(batch)}"
    Event.log(action, actor, batch_id=batch.pk, subject=subject, reason=reason, automatic=False)


def _advance(batch: Batch, seconds: float) -> bool:
    deadline, verb, actor = time.monotonic() + seconds, verb_of(batch), actor_of(batch)
    did = batch.started_at is not None and _take_stock(batch, actor)
    applied = False
    while time.monotonic() < deadline:
        if batch.state == BatchState.RUNNING and _apply_next(batch.pk, verb, actor):
            applied = True
        elif batch.state not in (BatchState.PREVIEW, BatchState.RUNNING) or not forecast.check_some(
            batch, deadline - time.monotonic()
        ):
            break
        did = True
    if applied and verb.runs:
        dispatch.wake_workers()
    return did


@transaction.atomic
def _apply_next(batch_id: int, verb: Verb, actor: Actor) -> bool:
    batch = lock_batch(batch_id)
    if batch.state != BatchState.RUNNING or pace.next_allowance(batch):
        return False
    item = _next_item(batch, verb)
    if item is None:
        return False
    if item.forecast == Forecast.FAILS and batch.leave_failing:
        turn: Turn | str = LEFT_OUT
    else:
        turn = or_why_not(item, partial(transaction.atomic(take_turn), batch, verb, actor, item))
    if isinstance(turn, str):
        item.result, item.why = Result.SKIPPED, turn
    else:
        item.result = Result.RUNNING if turn.started else Result.SUCCEEDED
        item.applied_at, item.last_event = timezone.now(), turn.events[-1]
    item.save(update_fields=["result", "why", "applied_at", "last_event"])
    return True


def _next_item(batch: Batch, verb: Verb) -> BatchItem | None:
    """Those that are expected to fail go last, or one might take a URL that was promised."""
    waiting = batch.items.filter(result=Result.WAITING).select_related("job").order_by("id")
    if verb.runs and not pace.has_room(batch):
        return None
    if item := waiting.filter(forecast=Forecast.PASSES).first():
        return item
    if not verb.runs:  # It has no run to predict.
        return waiting.filter(forecast=Forecast.UNCHECKED).first()
    ahead = batch.items.filter(result=Result.RUNNING, forecast=Forecast.PASSES)
    if forecast.unchecked(batch).exists() or ahead.exists():
        return None
    return waiting.filter(forecast=Forecast.FAILS).first()


def _take_stock(seen: Batch, actor: Actor) -> bool:
    """Record the runs that have ended, and stop or finish the batch if it is time."""
    allowed = actor.can(Ability.REPAIR) or seen.state != BatchState.RUNNING
    if allowed and _open(seen).exists() and not _at_rest(seen).exists():
        return False
    with transaction.atomic():
        batch = lock_batch(seen.pk)
        why = "" if allowed else f"{actor.name} may no longer change jobs."
        for item in _at_rest(batch).select_related("last_event").order_by("id"):
            _record_end(item)
            pace.note_result(batch, item)
            why = pace.reason_to_stop(batch) or why
        if batch.ended_at is None and not _open(batch).exists():
            batch.finish()
            log(Action.BATCH_FINISHED, SYSTEM, batch, Tally.of(batch).summary)
        elif why and batch.state == BatchState.RUNNING:
            batch.stop(why)
            log(Action.BATCH_STOPPED, SYSTEM, batch, why)
        batch.save()
    return True


def _open(batch: Batch) -> QuerySet[BatchItem]:
    return batch.items.filter(result__in=[Result.WAITING, Result.RUNNING])


def _endings() -> QuerySet[Event]:
    """The log says how a run ended, whatever has happened to its job since."""
    at_rest = [*IN_REPAIR, State.AWAITING_REVIEW, State.PAUSED, State.COMPLETED, State.ABANDONED]
    return Event.objects.filter(
        Q(to_state__in=at_rest) | Q(action__in=[Action.SCHEDULED, Action.RERUN])
    )


def _at_rest(batch: Batch) -> QuerySet[BatchItem]:
    after = _endings().filter(job=OuterRef("last_event__job"), pk__gt=OuterRef("last_event"))
    return batch.items.filter(Exists(after), result=Result.RUNNING)


def _record_end(item: BatchItem) -> None:
    assert item.last_event
    end = _endings().filter(job=item.last_event.job_id, pk__gt=item.last_event.pk).earliest("id")
    if end.to_state in IN_REPAIR:
        failure = Failure.objects.get(pk=end.detail["failure"])
        item.result, item.why, item.note = Result.FAILED, failure.entry.label, failure.summary
    elif not end.automatic:
        item.result, item.why, item.note = Result.INTERRUPTED, f"{end} in mid-run.", end.reason
    else:
        item.result, item.why, item.note = Result.SUCCEEDED, ENDS.get(end.action, ""), ""
    item.save(update_fields=["result", "why", "note"])


@transaction.atomic
def _forget(seen: Batch) -> bool:
    batch = lock_batch(seen.pk)
    if batch.started_at:
        return False
    if batch.state == BatchState.PREVIEW:
        batch.cancel("The preview was too old to start.")
        batch.save()
    some = batch.items.values("id")[:ITEMS_FORGOTTEN_AT_ONCE]
    if not BatchItem.objects.filter(pk__in=some).delete()[0]:
        batch.delete()
    return True
