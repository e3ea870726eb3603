from django.db import transaction
from django.db.models import QuerySet

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Batch, BatchState, Event, Job
from jobs.values import Fields
from repair.actions.base import checked_reason
from repair.batches import forecast
from repair.batches.apply_item import newest_version
from repair.batches.operations import Assign, Operation, Undo, operation_named
from repair.batches.selection import Selection, freeze
from repair.queries.lookups import batch_numbered, user_named

FIRST_LOOK_SECONDS = 0.3  # The scheduler checks the rest.


def preview_batch(
    actor: Actor, action: str, *, arguments: Fields, selection: Fields, reason: str
) -> Batch:
    """Freeze the jobs that are selected now. No job changes until the batch is started."""
    actor.require(Ability.REPAIR)
    if actor.user is None:
        raise Refusal("A batch acts in a person's name.")
    operation, reason = operation_named(action, arguments), checked_reason(reason)
    jobs = _jobs(actor, operation, Selection.of(selection))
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


def preview_undo(actor: Actor, batch: Batch, *, reason: str) -> Batch:
    """Preview a new batch that puts back what this one edited, where nobody has edited it since."""
    return preview_batch(
        actor, Undo.name, arguments={"batch": batch.pk}, selection={}, reason=reason
    )


def _jobs(actor: Actor, operation: Operation, chosen: Selection) -> QuerySet[Job]:
    if isinstance(operation, Assign) and operation.to:
        user_named(operation.to)
    if isinstance(operation, Undo):
        return _edited_by(batch_numbered(operation.batch))
    return chosen.matching(actor)


def _edited_by(batch: Batch) -> QuerySet[Job]:
    if batch.state == BatchState.RUNNING:
        raise Refusal(f"{batch} is still running. Pause or cancel it first.")
    edits = Event.objects.filter(batch=batch, action=Action.EDITED)
    if not edits.exists():
        raise Refusal(f"{batch} made no edits.")
    return Job.objects.filter(page__in=edits.values("job__page")).newest_of_their_pages()
