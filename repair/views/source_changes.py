"""The lists of what a changed source has left for people to decide."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Job, Page
from jobs.values import Fields
from repair.actions.settle import is_in_hand, settle
from repair.actions.settle_gone import settle_gone
from repair.batches.preview import preview_batch
from repair.exports.spreadsheets import corrections_csv
from repair.presenters.source_changes import FATES_SAID, absence_row, disagreement_row
from repair.queries import source_changes
from repair.queries.paging import slice_of
from repair.views.common import csv_download, lead_to, number_in, status_after
from repair.views.guards import requires

LAST_REASON = "reason_for_the_next_row"


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def disagreements(request: HttpRequest, actor: Actor) -> HttpResponse:
    pipeline, field = request.GET.get("pipeline", ""), request.GET.get("field", "")
    found = source_changes.disagreements(pipeline, field)
    if page := number_in(request.GET.get("page", "")):
        found = found.filter(page=page)

    def one(job: Job, winner: str, name: str = "", stamp: str = "") -> str:
        sent = {"winner": winner, "field": name, "stamp": stamp, "reason": _reason(request)}
        job = settle.perform(actor, job, sent)
        if winner == "ours":
            return f"“{job.page}” keeps our value."
        then = "waits for a person to run it" if is_in_hand(job) else "checks and publishes it"
        return f"“{job.page}” takes the source's value. {job} {then}."

    def listed() -> dict[str, Any]:
        shown = slice_of(
            found.select_related("page__pipeline"), ["id"], request.GET.get("after", "")
        )
        by_field = source_changes.disagreements(pipeline).values_list("field").annotate(Count("id"))
        return {
            "slice": shown,
            "rows": list(map(disagreement_row, shown.rows)),
            "count": found.count(),
            "by_field": [] if page else by_field.order_by("field"),
        }

    return _screen(request, actor, "disagreements", one, listed, {"disputed": field or "*"})


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def gone(request: HttpRequest, actor: Actor) -> HttpResponse:
    pipeline = request.GET.get("pipeline", "")
    row = "back" if request.GET.get("row") == "back" else "gone"

    def one(job: Job, fate: str, *rest: str) -> str:
        to, was_live = request.POST.get(f"to-{job.page_id}", ""), job.page.is_live
        job = settle_gone.perform(actor, job, {"fate": fate, "to": to, "reason": _reason(request)})
        is_abandoned = fate == "withdraw" and not was_live
        return f"“{job.page}” {'is abandoned' if is_abandoned else FATES_SAID[fate]}."

    def listed() -> dict[str, Any]:
        found = source_changes.absences(row, pipeline).select_related("page__pipeline")
        shown = slice_of(found, ["page_id"], request.GET.get("after", ""))
        rows = [absence_row(each, request.POST) for each in shown.rows]
        counts = source_changes.counts(pipeline)
        return {"slice": shown, "rows": rows, "row": row, "counts": counts, "count": counts[row]}

    return _screen(request, actor, "gone", one, listed, {"row": row})


@require_safe
@requires(Ability.VIEW)
def download_corrections(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    found = source_changes.corrections(request.GET.get("pipeline", ""))
    return csv_download(corrections_csv(found), "corrections.csv")


def _reason(request: HttpRequest) -> str:
    return request.POST.get("reason", "")


def _screen(
    request: HttpRequest,
    actor: Actor,
    name: str,
    one: Callable[..., str],
    listed: Callable[[], dict[str, Any]],
    chosen: Fields,
) -> HttpResponse:
    """Show a list. A row's button is PAGE:CHOICE…, and one for all its rows names a batch."""
    refusal = None
    try:
        if action := request.POST.get("all"):
            arguments = {"field": field} if (field := request.GET.get("field")) else {}
            named = {"pipeline": pipeline} if (pipeline := request.GET.get("pipeline")) else {}
            selection, reason = {"list": "pages", "filter": {**chosen, **named}}, _reason(request)
            batch = preview_batch(
                actor, action, arguments=arguments, selection=selection, reason=reason
            )
            return lead_to(request, batch.get_absolute_url())
        if request.method == "POST":
            page, choice, *rest = f"{request.POST.get('do', '')}::".split(":")[:4]
            actor.require(Ability.REPAIR)
            job = get_object_or_404(Page, pk=number_in(page)).jobs.newest()
            messages.success(request, one(job, choice, *rest))
            request.session[LAST_REASON] = _reason(request)
            return redirect(request.get_full_path())
    except Refusal as refused:
        refusal = refused
    context = listed() | {"refusal": refusal, "may_repair": actor.can(Ability.REPAIR)}
    context["reason"] = request.session.pop(LAST_REASON, _reason(request))
    return render(request, f"console/source/{name}.html", context, status=status_after(refusal))
