"""Starts, pauses, resumes and cancels a batch, and chooses who gets a URL."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from django.db import transaction
from django.utils import timezone
from django_fsm import can_proceed

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.fields import field_name, is_internal
from jobs.errors import Conflict, NotAllowed, Refusal, did_you_mean
from jobs.models import Action, Batch, BatchState, Forecast, Result
from repair.actions.base import checked_reason
from repair.batches import collisions, forecast, sampling
from repair.batches.apply_item import changed_pipeline, lock_batch, newest_version
from repair.batches.operations import Approve, ability_for, operation_named, operation_of
from repair.batches.running import log

MOST_PER_DAY = 10_000_000


def start_batch(
    actor: Actor,
    batch: Batch,
    *,
    per_day: int | None = None,
    leave_failing: bool = False,
    ticked: Mapping[str, list[str]] | None = None,
) -> Batch:
    """Start a batch. `ticked` has the checklists' items of a review by sample, by gate."""
    refresh_sample(actor, batch)  # Apart, since what it draws must outlast a refusal.
    with _steering(actor, batch, Batch.start) as batch:
        if batch.action == Approve.name:
            sampling.close_the_sample(batch)
            arguments = batch.arguments | ({"ticked": ticked} if ticked else {})
            batch.arguments = operation_named(batch.action, arguments).model_dump(mode="json")
        if per_day is not None and not 1 <= per_day <= MOST_PER_DAY:
            raise Refusal(f"Give from 1 to {MOST_PER_DAY:,} jobs a day.", field="per_day")
        to_start = batch.items.filter(result=Result.WAITING)
        if leave_failing:
            to_start = to_start.exclude(forecast=Forecast.FAILS)
        if not to_start.exists():
            raise Refusal("Every job would be skipped, so there is nothing to start.")
        if operation_of(batch).runs and (pipeline := changed_pipeline(batch)):
            raise Conflict(f"{pipeline.label} has changed since this preview. Preview it again.")
        batch.per_day, batch.leave_failing = per_day, leave_failing
        batch.start()
        log(Action.BATCH_STARTED, actor, batch, batch.reason)
    return batch


def refresh_sample(actor: Actor, batch: Batch) -> None:
    """Draw other pages in the place of those that have changed, if the actor is to read them."""
    if batch.action == Approve.name and may_steer(actor, batch, leads_too=False):
        with transaction.atomic():
            batch = lock_batch(batch.pk)
            if batch.state == BatchState.PREVIEW and not forecast.unchecked(batch).exists():
                sampling.replace_the_changed(batch)


def mark_read(actor: Actor, batch: Batch, *, job: int, content_stamp: str) -> Batch:
    """Record that the reviewer has read a page of the sample, and found no fault in it."""
    with _steering(actor, batch, Batch.start) as batch:
        item = sampling.to_read(batch).filter(job=job).first()
        if item is None:
            raise Refusal(f"Job {job} is not in the sample.", field="job")
        if item.result != Result.WAITING or content_stamp != item.stamp:
            raise Conflict(
                "That page has changed since the sample was drawn, so it does not count."
            )
        item.read_at = item.read_at or timezone.now()
        item.save(update_fields=["read_at"])
    return batch


def pause_batch(actor: Actor, batch: Batch, *, reason: str) -> Batch:
    """Pause a batch. The jobs that it has started run on. It starts no other."""
    with _steering(actor, batch, Batch.pause, leads_too=True) as batch:
        reason = checked_reason(reason)
        batch.pause(f"{actor.name} paused it: {reason}")
        log(Action.BATCH_PAUSED, actor, batch, reason)
    return batch


def resume_batch(actor: Actor, batch: Batch, *, reason: str) -> Batch:
    with _steering(actor, batch, Batch.resume, leads_too=True) as batch:
        batch.resume()
        batch.newest_version = newest_version()
        log(Action.BATCH_RESUMED, actor, batch, checked_reason(reason))
    return batch


def cancel_batch(actor: Actor, batch: Batch, *, reason: str = "") -> Batch:
    """Cancel a batch. What it has done stays done. A preview is discarded, and needs no reason."""
    with _steering(actor, batch, Batch.cancel, leads_too=True) as batch:
        if batch.started_at is None:
            batch.cancel(f"{actor.name} discarded the preview.")
        else:
            reason = checked_reason(reason)
            batch.cancel(f"{actor.name} cancelled it: {reason}")
            log(Action.BATCH_CANCELLED, actor, batch, reason)
    return batch


def prefer(actor: Actor, batch: Batch, *, field: str, highest: bool = True) -> Batch:
    """Give a URL that several jobs want to the one with the field's highest or lowest value."""
    with _steering(actor, batch, Batch.start) as batch:
        if forecast.unchecked(batch).exists():
            raise Refusal("Wait until the preview has checked every job.")
        name, known = field_name(field), columns_of(batch)
        if field and known and name not in known:
            raise Refusal(f"These pages have no column “{field}”.{did_you_mean(name, known)}")
        batch.preferred = f"-{name}" if name and highest else name
        collisions.award_again(batch)
    return batch


def columns_of(batch: Batch) -> list[str]:
    sources = collisions.losers(batch).values_list("job__page__source", "rival__job__page__source")
    names = {name for pair in sources[:100] for source in pair for name in source}
    return sorted(name for name in names if not is_internal(name))


def may_steer(actor: Actor, batch: Batch, *, leads_too: bool) -> bool:
    """Say whether the actor may steer the batch.

    Only its author starts a batch, since the preview was made with their rights.
    """
    own = actor.user == batch.author and actor.can(ability_for(batch.action))
    return own or (leads_too and actor.can(Ability.MANAGE))


@contextmanager
def _steering(
    actor: Actor, batch: Batch, move: Callable[..., None], *, leads_too: bool = False
) -> Iterator[Batch]:
    if not (leads_too and actor.can(Ability.MANAGE)):
        actor.require(ability_for(batch.action))
    with transaction.atomic():
        batch = lock_batch(batch.pk)
        if not may_steer(actor, batch, leads_too=leads_too):
            others = ", or a lead," if leads_too else ""
            raise NotAllowed(f"Only {batch.author}{others} may do that to this batch.")
        if not can_proceed(getattr(batch, move.__name__)):
            state = "only a preview" if batch.state == "preview" else batch.state
            raise Conflict(f"This batch is {state}, so nothing was changed.")
        yield batch
        batch.save()
