"""The grid, and the three things that its script asks for."""

from collections.abc import Callable
from typing import Annotated, Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from pydantic import BaseModel, Field, ValidationError

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Batch, Job, Result
from jobs.planning.plan import Plan
from repair.batches.operations import EditEach, stamp_of
from repair.batches.preview import preview_batch
from repair.batches.selection import BATCH_ORDER, Selection
from repair.batches.steer import start_batch
from repair.forms.batch import numbers_in, selection_in
from repair.presenters import grid
from repair.queries.reasons import recent_reasons
from repair.views.guards import requires

MOST_ROWS, MOST_AT_ONCE = 1000, 100


class Typed(BaseModel):
    stamp: Annotated[str, Field(max_length=40)]
    values: dict[str, str]


class Sent(BaseModel):
    rows: dict[Annotated[int, Field(ge=1, le=2**62)], Typed]
    reason: str = ""
    leave_failing: bool = False


@require_safe
@requires(Ability.REPAIR)
def show(request: HttpRequest, actor: Actor) -> HttpResponse:
    batch, typed = None, {}
    try:
        if numbers := numbers_in(request.GET, "left_by"):
            batch = get_object_or_404(Batch, pk=numbers[0], action=EditEach.name)
            typed = _left_by(batch)
            jobs: QuerySet[Job] = Job.objects.filter(pk__in=list(typed))
        else:
            jobs = Selection.of(selection_in(request.GET)).matching(actor)
    except Refusal as unreadable:
        messages.error(request, str(unreadable))
        return redirect("queue")
    # Rows that were typed in stay, even if their jobs have left the list.
    ids = [*jobs.order_by(*BATCH_ORDER).values_list("id", flat=True)[:MOST_ROWS]]
    plans = Plan.load_all(_loaded([*ids, *numbers_in(request.GET, "also")]))
    asked = [*request.GET.getlist("field"), *(n for row in typed.values() for n in row["values"])]
    context = grid.sheet(plans, asked) | {
        "count": jobs.count(),
        "is_cut": len(ids) == MOST_ROWS,
        "batch": batch,
        "typed": typed,
        "recent_reasons": recent_reasons(actor),
    }
    return render(request, "console/grid.html", context)


@require_POST
@requires(Ability.REPAIR)
def check(request: HttpRequest, actor: Actor) -> JsonResponse:
    return _for_each_row(
        request, lambda plan, row: grid.verdict(actor, plan, row.stamp, row.values)
    )


@require_POST
@requires(Ability.REPAIR)
def suggest(request: HttpRequest, actor: Actor) -> JsonResponse:
    return _for_each_row(
        request, lambda plan, row: {n: grid.suggested(plan, n, t) for n, t in row.values.items()}
    )


@require_POST
@requires(Ability.REPAIR)
def save(request: HttpRequest, actor: Actor) -> JsonResponse:
    """Start one batch, and say where to go. Rows that it must skip come back in the grid."""
    try:
        sent = _read(request)
        stamps = {str(pk): row.stamp for pk, row in sent.rows.items()}
        arguments = {"values": {str(pk): r.values for pk, r in sent.rows.items()}, "seen": stamps}
        batch = preview_batch(
            actor, EditEach.name, arguments=arguments, selection={}, reason=sent.reason
        )
        start_batch(actor, batch, leave_failing=sent.leave_failing)
    except Refusal as refusal:
        return JsonResponse({"error": str(refusal)}, status=refusal.status)
    back = f"{reverse('grid')}?left_by={batch.pk}"
    return JsonResponse({"next": back if _left_by(batch) else batch.get_absolute_url()})


def _left_by(batch: Batch) -> dict[int, dict[str, Any]]:
    """Return what was typed in the rows that a batch has skipped, or is going to."""
    values, seen = batch.arguments["values"], batch.arguments.get("seen", {})
    items = batch.items.filter(result__in=[Result.SKIPPED, Result.WAITING]).select_related("job")
    return {
        item.job_id: {"stamp": stamp, "values": grid.as_texts(values[str(item.job_id)])}
        for item in items
        if (stamp := seen.get(str(item.job_id), stamp_of(item.job))) != stamp_of(item.job)
        or item.result == Result.SKIPPED
        or batch.ended_at
    }


def _for_each_row(request: HttpRequest, answer: Callable[[Plan, Typed], object]) -> JsonResponse:
    try:
        rows = _read(request).rows
    except Refusal as refusal:
        return JsonResponse({"error": str(refusal)}, status=refusal.status)
    plans = Plan.load_all(_loaded(list(rows)[:MOST_AT_ONCE]))
    return JsonResponse({"rows": {plan.job.pk: answer(plan, rows[plan.job.pk]) for plan in plans}})


def _loaded(ids: list[int]) -> list[Job]:
    jobs = Job.objects.filter(pk__in=ids).order_by(*BATCH_ORDER)
    return list(jobs.select_related("page", "failure", "claimed_by").prefetch_related("pipeline"))


def _read(request: HttpRequest) -> Sent:
    try:
        return Sent.model_validate_json(request.body)
    except ValidationError:
        raise Refusal("The grid's rows could not be read. Reload the page.") from None
