"""The review screen, and the page inside it."""

from datetime import datetime
from http import HTTPStatus

from csp.constants import SELF
from csp.decorators import csp
from django.contrib import messages
from django.core import signing
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.http import require_http_methods, require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.mentions import unknown_names_in
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Batch, BatchItem, BatchState, Decision, Job
from repair.actions.review import review
from repair.batches import sampling
from repair.presenters.reader import reader_html
from repair.presenters.review_page import review_context, still_waiting
from repair.presenters.suggestions import suggestions_context
from repair.presenters.threads import marks_in
from repair.queries import queue
from repair.queries.threads import Displayed
from repair.views.common import lead_to, number_in, plan_of, status_after
from repair.views.guards import requires
from repair.views.sites import NO_SCRIPTS

CONFIRM = "confirm"
SAID = {
    Decision.APPROVE: "Your approval is on record.",
    Decision.CHANGES: "The job is in the repair queue, with your note and comments.",
    Decision.REJECT: "The job is closed, and the page will not be published.",
}


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def show(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    plan, refusal = plan_of(job_id), None
    sampled = _in_a_sample(actor, plan.job, number_in(request.GET.get("sample", "")))
    if request.method == "POST":
        actor.require(Ability.REVIEW)
        try:
            return _go_on(request, actor, job_id, _decide(actor, plan.job, request.POST), sampled)
        except Refusal as refused:
            plan, refusal = plan_of(job_id), refused
    context = review_context(plan, actor) | {
        **suggestions_context(plan, actor, reviewing=True),
        "refusal": refusal,
        "sent": request.POST,
        "opened": request.POST.get("opened") or _signer().sign(timezone.now().isoformat()),
        "chosen": request.POST.getlist("gate"),
        "ticked": [
            item for key, items in request.POST.lists() if "ticked-" in key for item in items
        ],
        "next_review": queue.review_after(plan.job, actor),
        "sampled": sampled,
    }
    return render(request, "console/review/page.html", context, status=status_after(refusal))


@csp(NO_SCRIPTS | {"sandbox": ["allow-popups", "allow-same-origin"], "frame-ancestors": [SELF]})
@xframe_options_sameorigin
@require_safe
@requires(Ability.VIEW)
def preview(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    """Show the page under review, unless it has changed.

    The frame loads a moment after the form, and must show the content that the form names.
    """
    plan = plan_of(job_id)
    if request.GET.get("content") != plan.content_stamp():
        text = "The page has just changed. Reload to read it."
        return HttpResponse(text, content_type="text/plain", status=HTTPStatus.CONFLICT)
    displayed = Displayed(plan)
    marks = marks_in(displayed, hints="hints" in request.GET)
    return HttpResponse(reader_html(displayed.content, marks))


def _in_a_sample(actor: Actor, job: Job, batch_id: int) -> BatchItem | None:
    previews = Batch.objects.filter(author=actor.user, state=BatchState.PREVIEW)
    batch = previews.filter(pk=batch_id).first() if batch_id else None
    return sampling.sample_of(batch).filter(job=job).first() if batch else None


def _go_on(
    request: HttpRequest, actor: Actor, job_id: int, decision: Decision, sampled: BatchItem | None
) -> HttpResponse:
    """Say what was decided, and open the next review. With none left, this one stays."""
    plan = plan_of(job_id)
    said = still_waiting(plan, actor) or SAID[decision]
    messages.success(request, f"“{plan.job.page.title}”: {said}")
    if untold := unknown_names_in(request.POST.get("note", "")):
        messages.error(request, untold)
    if sampled:
        return lead_to(request, sampled.batch.get_absolute_url())
    following = queue.review_after(plan.job, actor) or plan.job
    return lead_to(request, reverse("job_review", args=[following.pk]))


def _decide(actor: Actor, job: Job, sent: QueryDict) -> Decision:
    button = sent.get("do", "")
    if button not in (CONFIRM, *Decision):
        raise Refusal("Choose one of the buttons.")
    decision = Decision.APPROVE if button == CONFIRM else Decision(button)
    gates = sent.getlist("lapsed" if button == CONFIRM else "gate")
    review(
        actor,
        job,
        decision,
        note=sent.get("note", ""),
        gates=gates,
        seen=sent.get("content", ""),
        opened_at=_opened_at(sent.get("opened", "")),
        ticked={gate: sent.getlist(f"ticked-{gate}") for gate in gates},
    )
    return decision


def _signer() -> signing.Signer:
    return signing.Signer(salt="review opened")


def _opened_at(signed: str) -> datetime | None:
    try:
        return datetime.fromisoformat(_signer().unsign(signed))
    except signing.BadSignature:
        return None
