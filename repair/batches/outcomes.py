"""Reads each item's outcome from the audit log, whatever has happened to its job since."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from jobs.models import Action, Batch, BatchItem, Event, Failure, Result, State
from jobs.models.states import IN_REPAIR
from repair.batches.operations import operation_of

AT_REST = [*IN_REPAIR, State.AWAITING_REVIEW, State.PAUSED, State.COMPLETED, State.ABANDONED]
OF_A_RUN = Q(to_state__in=AT_REST) | Q(action__in=[Action.SCHEDULED, Action.RERUN])
OF_HIDING = Q(action__in=[Action.HIDDEN, Action.HIDING_FAILED, Action.RESTORED])
SHORT_OF_LIVE: dict[str, str] = {
    Action.REVIEW_REQUESTED: "It waits for a review.",
    Action.SCHEDULED: "It waits for its time to publish.",
    Action.PAUSED: "It paused after the step that had failed.",
}


def at_rest(batch: Batch) -> QuerySet[BatchItem]:
    after = _outcomes(batch, OuterRef("last_event__job"), OuterRef("job__page"))
    return batch.items.filter(
        Exists(after.filter(pk__gt=OuterRef("last_event"))), result=Result.RUNNING
    )


def record(batch: Batch, item: BatchItem) -> None:
    assert item.last_event
    after = _outcomes(batch, item.last_event.job_id, item.job.page_id)
    end = after.filter(pk__gt=item.last_event.pk).earliest("id")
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
    item.save(update_fields=["result", "why", "note"])


def _outcomes(batch: Batch, job: object, page: object) -> QuerySet[Event]:
    hides = operation_of(batch).hides
    return Event.objects.filter(Q(OF_HIDING, job__page=page) if hides else Q(OF_A_RUN, job=job))
