"""The review screen, and the page inside it."""

from datetime import datetime
from http import HTTPStatus

from csp.constants import SELF
from csp.decorators import csp
from django.contrib import messages
from django.core import signing
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.http import require_http_methods, require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.fields import unix_lines
from jobs.errors import Refusal
from jobs.models import Decision, Job
from repair.actions.review import Suggestion, review
from repair.presenters.reader import reader_html
from repair.presenters.review_page import content_under_review, review_context, still_waiting
from repair.presenters.suggestions import suggestions_context
from repair.queries import queue
from repair.views.common import plan_of, status_after
from repair.views.guards import requires
from repair.views.sites import NO_SCRIPTS

CONFIRM = "confirm"
SAID = {
    Decision.APPROVE: "Your approval is on record.",
    Decision.CHANGES: "The job is in the repair queue, with your note.",
    Decision.REJECT: "The job is closed, and the page will not be published.",
}


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def show(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    plan, refusal = plan_of(job_id), None
    if request.method == "POST":
        actor.require(Ability.REVIEW)
        try:
            said = SAID[_decide(actor, plan.job, request.POST)]
            messages.success(request, still_waiting(plan_of(job_id), actor) or said)
            return redirect("job_review", job_id)
        except Refusal as refused:
            plan, refusal = plan_of(job_id), refused
    waiting = queue.awaiting_review().filter(queue.reviewable_by(actor)).exclude(pk=job_id)
    context = review_context(plan, actor) | {
        **suggestions_context(plan, actor, reviewing=True),
        "refusal": refusal,
        "sent": request.POST,
        "opened": request.POST.get("opened") or _signer().sign(timezone.now().isoformat()),
        "chosen": request.POST.getlist("gate"),
        "ticked": [
            item for key, items in request.POST.lists() if "ticked-" in key for item in items
        ],
        "next_review": waiting.order_by(*queue.REVIEW_ORDER).first(),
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
    return HttpResponse(reader_html(content_under_review(plan)))


def _decide(actor: Actor, job: Job, sent: QueryDict) -> Decision:
    button = sent.get("do", "")
    if button not in (CONFIRM, *Decision):
        raise Refusal("Choose one of the buttons.")
    decision = Decision.APPROVE if button == CONFIRM else Decision(button)
    gates = sent.getlist("lapsed" if button == CONFIRM else "gate")
    wording, passage = (unix_lines(sent.get(name, "")).strip() for name in ("wording", "passage"))
    review(
        actor,
        job,
        decision,
        note=sent.get("note", ""),
        gates=gates,
        seen=sent.get("content", ""),
        opened_at=_opened_at(sent.get("opened", "")),
        ticked={gate: sent.getlist(f"ticked-{gate}") for gate in gates},
        suggestion=Suggestion(sent.get("field", "body"), wording, passage)
        if wording or passage
        else None,
    )
    return decision


def _signer() -> signing.Signer:
    return signing.Signer(salt="review opened")


def _opened_at(signed: str) -> datetime | None:
    try:
        return datetime.fromisoformat(_signer().unsign(signed))
    except signing.BadSignature:
        return None
