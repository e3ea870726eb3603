"""Gathers what a batch's page shows."""

import random
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Count, Q, QuerySet

from jobs.accounts.actors import Actor
from jobs.engine.replanning import SCHEDULED
from jobs.models import Batch, BatchItem, BatchState, Forecast, Job, Result, State
from jobs.values import as_text
from repair.batches import collisions, effects, pace, undoing
from repair.batches.operations import Approve, operation_of
from repair.batches.outcomes import short_of_live
from repair.batches.report import Stretch, Tally, items_under
from repair.batches.steer import columns_of, may_steer
from repair.presenters.sample import sample_context
from repair.presenters.status import Status
from repair.queries.paging import slice_of

SAMPLE = 6
MOST_REASONS = 20
COLLISIONS = "contests"
COLLISIONS_PER_PAGE, MOST_RIVALS = 20, 10
STATUSES = {
    BatchState.PREVIEW: Status("Preview", "quiet"),
    BatchState.RUNNING: Status("Running", "busy"),
    BatchState.PAUSED: Status("Paused", "warn"),
    BatchState.STOPPED: Status("Stopped itself", "bad"),
    BatchState.FINISHED: Status("Finished", "good"),
    BatchState.CANCELLED: Status("Cancelled", "quiet"),
}
TONES = {
    **dict.fromkeys(["succeeded", "would_pass"], "good"),
    **dict.fromkeys(["failed_as_expected", "would_fail", "interrupted"], "warn"),
    **{"failed": "bad", "running": "busy"},
}


@dataclass(frozen=True)
class Figure:
    heading: str
    count: int
    words: str

    @property
    def tone(self) -> str:
        return TONES.get(self.heading, "quiet")


def progress_context(batch: Batch) -> dict[str, Any]:
    tally, running = Tally.of(batch), batch.state == BatchState.RUNNING
    counts = tally.counts
    next_at = pace.next_allowance(batch) if running and tally.waiting else None
    checking = counts["unchecked"] and (running or batch.state == BatchState.PREVIEW)
    status = STATUSES[BatchState(batch.state)]
    failed = counts["failed"] + counts["failed_as_expected"]
    return {
        "batch": batch,
        "operation": operation_of(batch),
        "status": replace(status, tone="warn") if status.tone == "good" and failed else status,
        "held_up": _held_up(batch) if running else None,
        "tally": tally,
        "stretch": Stretch.of(batch, tally),
        "short_of_live": short_of_live(batch).count,
        "figures": [Figure(name, n, tally.words[name]) for name, n in counts.items() if n],
        "checked": batch.total - counts["unchecked"],
        "not_failing": tally.waiting - counts["would_fail"],
        "next_at": next_at,
        "trial": running and operation_of(batch).runs and len(batch.results) < pace.TRIAL,
        "moving": checking or counts["running"] or (running and not next_at),
    }


def _held_up(batch: Batch) -> Job | None:
    """Return a job that waits on a retry or a hold, which may keep the batch from widening."""
    begun = batch.items.filter(result=Result.RUNNING).values("last_event__job")
    waiting = Q(state=State.RETRY_WAIT) | Q(pipeline__held_at__isnull=False, due_at__isnull=False)
    return Job.objects.filter(waiting, pk__in=begun).exclude(SCHEDULED).order_by("id").first()


def page_context(batch: Batch, actor: Actor, query: dict[str, str]) -> dict[str, Any]:
    context, is_preview = progress_context(batch), batch.state == BatchState.PREVIEW
    headings = [figure.heading for figure in context["figures"]]
    colliding = collisions.losers(batch).values("rival").distinct().count() if is_preview else 0
    shown = query.get("show", "")
    if shown not in headings and not (colliding and shown == COLLISIONS):
        shown = [*headings, ""][0]
    context |= {
        "shown": shown,
        "colliding": colliding,
        "is_author": may_steer(actor, batch, leads_too=False),
        "may_steer": may_steer(actor, batch, leads_too=True),
        **_undo_context(batch),
    }
    if batch.action == Approve.name:
        context |= sample_context(batch)
    elif is_preview:
        context["sample"] = sample_of(batch)
    if shown == COLLISIONS:
        return context | _collisions(batch, query.get("after", ""))
    items = items_under(batch, shown) if shown else batch.items.none()
    reasons = items.exclude(why="").values_list("why").annotate(count=Count("id"))
    if why := query.get("why"):
        items = items.filter(why=why)
    return context | {
        "reasons": reasons.order_by("-count", "why")[:MOST_REASONS],
        "slice": slice_of(with_pages(items), ["position"], query.get("after", "")),
    }


def with_pages(items: QuerySet[BatchItem]) -> QuerySet[BatchItem]:
    related = items.select_related("job__page", "job__pipeline", "last_event")
    return related.defer("job__page__source", "job__pipeline__definition")


def sample_of(batch: Batch) -> list[BatchItem]:
    """Pick a few pages that would go live, from anywhere in the set."""
    passing = batch.items.filter(result=Result.WAITING, forecast=Forecast.PASSES)
    starts = sorted(random.sample(range(batch.total), min(SAMPLE, batch.total)))
    found = (
        with_pages(passing).filter(position__gt=n).order_by("position").first() for n in starts
    )
    return [item for item in dict.fromkeys(found) if item and item.path]


def _collisions(batch: Batch, after: str) -> dict[str, Any]:
    winners = batch.items.filter(pk__in=collisions.losers(batch).values("rival"))
    page = slice_of(winners.select_related("job__page"), ["id"], after, COLLISIONS_PER_PAGE)
    field, groups = batch.preferred.removeprefix("-"), []
    for winner in page.rows:
        losers = collisions.losers(batch).filter(rival=winner).select_related("job__page")
        rivals = [winner, *losers.order_by("id")[:MOST_RIVALS]]
        values = (as_text(collisions.column_of(each.job.page, field)) for each in rivals)
        groups.append(
            (winner.path, list(zip(rivals, values, strict=True)), losers.count() - MOST_RIVALS)
        )
    return {"slice": page, "groups": groups, "columns": columns_of(batch), "preferred": field}


def _undone_in_part(batch: Batch) -> int | None:
    """Return the batch that this one undid, if it skipped pages which another undo could reach."""
    undone: int | None = batch.arguments.get("batch")
    is_last = undone and effects.undos_of(undone).last() == batch
    return undone if undone and is_last and undoing.left_by_undos(undone) else None


def _undo_context(batch: Batch) -> dict[str, Any]:
    if batch.started_at is None or batch.state == BatchState.RUNNING:
        return {}
    return {
        "undos": effects.undos_of(batch.pk),
        "left_by_undos": undoing.left_by_undos(batch.pk),
        "undone_in_part": _undone_in_part(batch),
        "can_be_undone": undoing.can_be_undone(batch),
        "published": effects.to_take_back(batch.pk).count(),
    }
