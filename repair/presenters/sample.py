"""What the screens of a review by sample show."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Count

from jobs.accounts.actors import Actor
from jobs.models import Batch, BatchState, Job, Pipeline
from jobs.pipelines.bound import current
from jobs.pipelines.gates import Gate, gate_named
from jobs.policy.by_sample import gates_for
from jobs.policy.reviewers import written_by
from repair.batches import sampling
from repair.batches.operations import Approve
from repair.queries.queue import reviewable_by


@dataclass(frozen=True)
class Offer:
    pipeline: Pipeline
    count: int
    gates: list[Gate]
    begun: Batch | None


def offers_to(actor: Actor) -> list[Offer]:
    """Return the pipelines with more pages waiting for the actor than a sample would hold."""
    pipelines = Pipeline.objects.filter(removed=False, is_task=False).defer("definition")
    gates = {each: gates_for(actor, current(each)) for each in pipelines.order_by("label")}
    if not (allowing := [pipeline for pipeline in gates if gates[pipeline]]):
        return []
    steps = {gate.step_name for each in gates.values() for gate in each}
    waiting = Job.objects.filter(reviewable_by(actor), pipeline__in=allowing, step__in=steps)
    counts = dict(
        waiting.exclude(written_by(actor.user)).values_list("pipeline").annotate(Count("id"))
    )
    previews = Batch.objects.filter(
        author=actor.user, action=Approve.name, state=BatchState.PREVIEW
    )
    begun = {sampling.pipeline_of(batch): batch for batch in previews.order_by("id")}
    return [
        Offer(each, counts[each.pk], gates[each], begun.get(each))
        for each in allowing
        if counts.get(each.pk, 0) > (current(each).definition.review_sample or 0)
    ]


def sample_context(batch: Batch) -> dict[str, Any]:
    if not batch.items.exists():  # A discarded preview loses them.
        return {}
    definition = current(sampling.pipeline_of(batch)).definition
    pages = list(sampling.sample_of(batch).select_related("job__page").defer("job__page__source"))
    unread = [item for item in pages if not item.read_at]
    required = [item for item in unread if item.sampled_as != sampling.BY_HAND]
    is_preview = batch.state == BatchState.PREVIEW
    return {
        "templates": [(definition.label_of(n), text) for n, text in definition.templates.items()],
        "passages": definition.passages.texts,
        "gates": [gate_named(name, definition) for name in batch.arguments["gates"]],
        "to_read": pages,
        "read": len(pages) - len(unread),
        "required": required,
        "by_hand": len(unread) - len(required),
        "to_approve": sampling.members(batch).count() - (len(unread) - len(required)),
        "objection": sampling.objection_to(batch) if is_preview else None,
        "commented": sampling.commented(batch) if is_preview else None,
        "has_a_comment": sampling.HAS_A_COMMENT,
        "earlier_objections": sampling.earlier_objections(batch)[:5] if is_preview else [],
    }
