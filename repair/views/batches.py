import random
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Batch, BatchState, Pipeline
from jobs.values import Fields, clean_text
from repair.batches import sampling
from repair.batches.operations import Approve, operation_of
from repair.batches.preview import preview_batch, preview_undo
from repair.batches.rehearsal import preview_of
from repair.batches.selection import Selection, launches
from repair.batches.steer import (
    cancel_batch,
    mark_read,
    may_steer,
    pause_batch,
    prefer,
    refresh_sample,
    resume_batch,
    start_batch,
)
from repair.exports.spreadsheets import batch_csv
from repair.forms.batch import BatchForm, StartForm, selection_in
from repair.presenters.batch_page import STATUSES, page_context, progress_context, sample_of
from repair.presenters.reader import reader_html
from repair.queries.paging import slice_of
from repair.views.common import csv_download, number_in, status_after
from repair.views.guards import requires


@require_safe
@requires(Ability.VIEW)
def index(request: HttpRequest, actor: Actor) -> HttpResponse:
    batches = Batch.objects.exclude(state=BatchState.CANCELLED, started_at=None)
    found = slice_of(batches.select_related("author"), ["-id"], request.GET.get("after", ""))
    revised = Pipeline.objects.filter(removed=False, is_task=False, current__number__gt=1)
    context = {
        "slice": found,
        "rows": [
            (each, operation_of(each), STATUSES[BatchState(each.state)]) for each in found.rows
        ],
        "launches": launches(),
        "revised": revised.select_related("current").order_by("label"),
    }
    return render(request, "console/batch/index.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.REPAIR)
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    earlier = None
    if number := request.GET.get("instead_of"):
        earlier = get_object_or_404(Batch, pk=number_in(number))
    selection, refusal = earlier.selection if earlier else selection_in(request.GET), None
    try:
        chosen = Selection.of(selection)
        jobs = chosen.matching(actor)
    except Refusal as unreadable:
        messages.error(request, str(unreadable))
        return redirect("queue")
    form = BatchForm(jobs, "jobs" if earlier else chosen.list, request.POST or None)
    if earlier:
        form.start_from(earlier)
    else:
        form.initial.update(
            {k: request.GET[k] for k in ("action", "field", "text") if k in request.GET}
        )
    try:
        if form.is_bound:
            return redirect(_preview(actor, form, selection, earlier))
    except Refusal as refused:
        refusal = refused
    context = {"form": form, "count": jobs.count(), "refusal": refusal}
    return render(request, "console/batch/new.html", context, status=status_after(refusal))


def _preview(actor: Actor, form: BatchForm, selection: Fields, earlier: Batch | None) -> Batch:
    if not form.is_valid():
        raise Refusal("Correct the fields that are marked.")
    action, reason = form.cleaned_data["action"], form.cleaned_data["reason"]
    batch = preview_batch(
        actor, action, arguments=form.arguments, selection=selection, reason=reason
    )
    if earlier and earlier.started_at is None and may_steer(actor, earlier, leads_too=False):
        with suppress(Refusal):
            cancel_batch(actor, earlier)
    return batch


@require_POST
@requires(Ability.REVIEW)
def draw_sample(request: HttpRequest, actor: Actor) -> HttpResponse:
    chosen = {"pipeline": request.POST.get("pipeline", "")}
    try:
        if not (gates := request.POST.getlist("gate")):
            raise Refusal("Tick a review to give.")
        batch = preview_batch(
            actor,
            Approve.name,
            arguments={"gates": gates},
            selection={"list": "reviews", "tab": "mine", "filter": chosen},
            reason="Reviewed as a set.",
        )
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("reviews")
    return redirect(batch)


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def show(request: HttpRequest, actor: Actor, batch_id: int) -> HttpResponse:
    refusal = None
    if request.method == "POST":
        actor.require(Ability.CONTRIBUTE)
        try:
            batch = _button(request)(actor, get_object_or_404(Batch, pk=batch_id))
        except Refusal as refused:
            refusal = refused
        else:
            return redirect(_address_after(request, batch))
    refresh_sample(actor, get_object_or_404(Batch, pk=batch_id))
    query = {name: clean_text(value) for name, value in request.GET.dict().items()}
    context = page_context(get_object_or_404(Batch, pk=batch_id), actor, query)
    context["refusal"] = refusal
    return render(request, "console/batch/page.html", context, status=status_after(refusal))


def _address_after(request: HttpRequest, batch: Batch) -> str:
    if batch.ended_at and not batch.started_at:
        return reverse("reviews" if batch.action == Approve.name else "batches")
    reads_on = request.POST["do"] == "read" and not sampling.commented(batch)
    if reads_on and (item := sampling.unread(batch).first()):
        return reverse("job_review", args=[item.job_id], query={"sample": batch.pk})
    return request.get_full_path() if request.POST["do"] == "prefer" else batch.get_absolute_url()


def _button(request: HttpRequest) -> Callable[[Actor, Batch], Batch]:
    sent, start = request.POST, StartForm(request.POST)
    reason = sent.get("reason", "")
    if not start.is_valid() and sent.get("do") == "start":
        raise Refusal("Give the jobs a day as a whole number.")
    ticked = {k.removeprefix("ticked-"): v for k, v in sent.lists() if k.startswith("ticked-")}
    buttons: dict[str, Callable[[Actor, Batch], Batch]] = {
        "start": partial(start_batch, ticked=ticked, **start.cleaned_data),
        "read": partial(
            mark_read, job=number_in(sent.get("job", "")), content_stamp=sent.get("content", "")
        ),
        "prefer": partial(prefer, field=sent.get("field", ""), highest=sent.get("end") != "lowest"),
        "pause": partial(pause_batch, reason=reason),
        "resume": partial(resume_batch, reason=reason),
        "cancel": partial(cancel_batch, reason=reason),
        "undo": partial(preview_undo, reason=reason, take_back="take_back" in sent),
    }
    if sent.get("do") not in buttons:
        raise Refusal("Choose one of the buttons.")
    return buttons[sent["do"]]


@require_safe
@requires(Ability.VIEW)
def progress(request: HttpRequest, actor: Actor, batch_id: int) -> HttpResponse:
    context = progress_context(get_object_or_404(Batch, pk=batch_id))
    return render(request, "console/batch/progress.html", context | {"polled": True})


@require_safe
@requires(Ability.VIEW)
def sample(request: HttpRequest, actor: Actor, batch_id: int, item_id: int) -> HttpResponse:
    """Show one page as it would be published."""
    batch = get_object_or_404(Batch, pk=batch_id)
    item = get_object_or_404(batch.items, pk=item_id)
    if batch.action == Approve.name:
        return redirect("job_review", item.job_id)
    if (result := preview_of(batch, item)) is None:
        return redirect(item.job)
    context = {
        "batch": batch,
        "item": item,
        "preview": result,
        "reader_html": reader_html(result.content),
        "other": random.choice([each for each in sample_of(batch) if each != item] or [item]),
    }
    return render(request, "console/batch/sample.html", context)


@require_safe
@requires(Ability.VIEW)
def report(request: HttpRequest, actor: Actor, batch_id: int) -> StreamingHttpResponse:
    batch = get_object_or_404(Batch, pk=batch_id)
    return csv_download(batch_csv(batch), f"batch-{batch.pk}.csv")
