from django.db import transaction
from django.db.models import Q, QuerySet

from jobs.accounts.actors import Actor
from jobs.errors import Refusal
from jobs.models import Batch, BatchState, Job, Pipeline
from jobs.pipelines.bound import current
from jobs.policy.by_sample import gates_for, why_never
from jobs.policy.routing import check_may_be_given
from jobs.values import Fields
from repair.actions.base import checked_reason
from repair.batches import effects, forecast
from repair.batches.apply_item import newest_version
from repair.batches.operations import (
    Approve,
    Assign,
    EditEach,
    Operation,
    Undo,
    ability_for,
    operation_named,
)
from repair.batches.selection import Selection, freeze
from repair.queries.lookups import batch_numbered, user_named

FIRST_LOOK_SECONDS = 0.3  # The scheduler checks the rest.


def preview_batch(
    actor: Actor, action: str, *, arguments: Fields, selection: Fields, reason: str
) -> Batch:
    """Freeze the jobs that are selected now. No job changes until the batch is started."""
    actor.require(ability_for(action))
    if actor.user is None:
        raise Refusal("A batch acts in a person's name.")
    operation, reason = operation_named(action, arguments), checked_reason(reason)
    jobs = _jobs(actor, operation, Selection.of(selection))
    if isinstance(operation, Approve):
        operation = _with_its_gates(actor, operation, jobs)
    with transaction.atomic():
        batch = Batch.objects.create(
            author=actor.user,
            action=operation.name,
            arguments=operation.model_dump(mode="json", exclude_unset=True),
            selection=selection,
            reason=reason,
            newest_version=newest_version(),
        )
        batch.total = freeze(batch, jobs)
        if not batch.total:
            raise Refusal("No job is selected, so there is nothing to do.")
        batch.save(update_fields=["total"])
    forecast.check_some(batch, FIRST_LOOK_SECONDS)
    return batch


def preview_undo(actor: Actor, batch: Batch, *, reason: str, take_back: bool = False) -> Batch:
    """Preview a new batch that puts back what this one edited or hid, where nobody has acted since.

    With `take_back` it also withdraws the pages that this one brought out, and rolls back those
    that it changed.
    """
    arguments = {"batch": batch.pk} | ({"take_back": True} if take_back else {})
    return preview_batch(actor, Undo.name, arguments=arguments, selection={}, reason=reason)


def _jobs(actor: Actor, operation: Operation, chosen: Selection) -> QuerySet[Job]:
    if isinstance(operation, Assign) and operation.to:
        check_may_be_given(user_named(operation.to), None)
    if isinstance(operation, Undo):
        return _to_undo(batch_numbered(operation.batch), take_back=operation.take_back)
    if isinstance(operation, EditEach):
        named = Selection.of({"jobs": list(map(int, operation.values))}).matching(actor)
        selected = chosen.matching(actor) if chosen.model_fields_set else named
        if job := named.exclude(pk__in=selected).first():
            raise Refusal(f"{job} is given values, but is not in the selection.")
        return named
    return chosen.matching(actor)


def _with_its_gates(actor: Actor, approve: Approve, jobs: QuerySet[Job]) -> Approve:
    """Check that the jobs can be reviewed as one set, and fix the gates that it will pass."""
    pipelines = list(Pipeline.objects.filter(pk__in=jobs.values("pipeline"))[:2])
    if not pipelines:
        return approve
    if pipelines[1:]:
        raise Refusal("A sample stands for the pages of one pipeline. Choose one.")
    if why := why_never(pipeline := current(pipelines[0])):
        raise Refusal(why)
    allowed = [gate.name for gate in gates_for(actor, pipeline)]
    if refused := [name for name in approve.gates if name not in allowed]:
        raise Refusal(f"You cannot pass the gate “{refused[0]}” by sample.", field="gates")
    if not allowed:
        raise Refusal("This pipeline has no gate that you can pass by sample.")
    return approve.model_copy(update={"gates": approve.gates or allowed})


def _to_undo(batch: Batch, *, take_back: bool) -> QuerySet[Job]:
    if batch.state == BatchState.RUNNING:
        raise Refusal(f"{batch} is still running. Pause or cancel it first.")
    pages = Q(page__in=effects.acts_of(batch.pk).values("job__page"))
    if take_back:
        pages |= Q(page__in=effects.to_take_back(batch.pk))
    if not (jobs := Job.objects.filter(pages).newest_of_their_pages()).exists():
        raise Refusal(f"{batch} made no edits{', and published nothing' if take_back else ''}.")
    return jobs
