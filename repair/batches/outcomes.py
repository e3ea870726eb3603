"""Reads each item's outcome from the audit log, whatever has happened to its job since."""

from django.db.models import Case, OuterRef, Q, QuerySet, Subquery, When

from jobs.models import Action, Batch, BatchItem, Event, Failure, Result, State, sets
from jobs.models.states import IN_REPAIR
from repair.actions.hide import HIDE
from repair.batches.operations import Operation

AT_REST = [*IN_REPAIR, State.AWAITING_REVIEW, State.PAUSED, State.COMPLETED, State.ABANDONED]
OF_A_RUN = Q(to_state__in=AT_REST) | Q(action__in=[Action.SCHEDULED, Action.RERUN])
OF_HIDING = Q(action__in=[Action.HIDDEN, Action.HIDING_FAILED, Action.RESTORED])
SHORT_OF_LIVE: dict[str, str] = {
    Action.REVIEW_REQUESTED: "It waits for a review.",
    Action.SCHEDULED: "It waits for its time to publish.",
    Action.PAUSED: "It paused after the step that had failed.",
}


def at_rest(batch: Batch) -> QuerySet[BatchItem]:
    """Return the running items whose run has ended, or whose page the site has hidden.

    Each has the id of the event that says so, as `end`.
    """
    after = Event.objects.filter(pk__gt=OuterRef("last_event")).order_by("id").values("id")
    ran = after.filter(OF_A_RUN, job=OuterRef("last_event__job"))[:1]
    answered = after.filter(OF_HIDING, job__page=OuterRef("job__page"))[:1]
    end = Case(When(last_event__action__in=HIDE, then=Subquery(answered)), default=Subquery(ran))
    return batch.items.filter(result=Result.RUNNING).annotate(end=end).exclude(end=None)


def short_of_live(batch: Batch) -> QuerySet[BatchItem]:
    """Return the items that succeeded, but whose run ended before the site."""
    said = Q(*(Q(why__startswith=why[:-1]) for why in SHORT_OF_LIVE.values()), _connector=Q.OR)
    return batch.items.filter(said, result=Result.SUCCEEDED)


def with_caveat(item: BatchItem, caveat: str) -> None:
    """Add a sentence to what an item says, and to the reason that it is counted under."""
    if caveat:
        item.note = f"{item.note or item.why} {caveat}".strip()
        item.why = f"{item.why.removesuffix('.')}. {caveat}" if item.why else caveat


def record(batch: Batch, operation: Operation) -> list[BatchItem]:
    """Record the result of each item that has come to rest, and return those."""
    items = list(at_rest(batch).select_related("job__page").order_by("id"))
    ends = Event.objects.in_bulk([vars(item)["end"] for item in items])
    with sets.together():
        for item in items:
            _record(operation, item, ends[vars(item)["end"]])
    return items


def _record(operation: Operation, item: BatchItem, end: Event) -> None:
    if end.to_state in IN_REPAIR:
        failure = Failure.objects.get(pk=end.detail["failure"])
        item.result, item.why, item.note = Result.FAILED, failure.entry.label, failure.summary
    elif end.action == Action.HIDING_FAILED:
        item.result = Result.FAILED
        item.why = "The site has not hidden it yet."
        item.note = end.reason
    elif not end.automatic:
        item.result, item.why, item.note = Result.INTERRUPTED, f"{end} in mid-run.", end.reason
    else:
        item.result, item.why, item.note = Result.SUCCEEDED, SHORT_OF_LIVE.get(end.action, ""), ""
    with_caveat(item, operation.caveat(item.job, ahead=False))
    sets.change(item, ["result", "why", "note"])
