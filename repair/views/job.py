"""The job page, and the two parts of it that refresh by themselves."""

from collections.abc import Callable
from functools import partial

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Job, Scope, State
from repair.actions.abandon import abandon
from repair.actions.accept import accept
from repair.actions.base import Stale
from repair.actions.block import block
from repair.actions.dismiss import dismiss
from repair.actions.make_canonical import make_canonical
from repair.actions.pause import pause
from repair.actions.repair import repair
from repair.actions.resolve_conflict import resolve_conflict
from repair.actions.resume import resume
from repair.actions.take_suggestion import take_suggestion
from repair.actions.take_url import take_url
from repair.actions.unblock import unblock
from repair.actions.undo import undo
from repair.actions.waive import waive
from repair.forms.contract_labels import in_words
from repair.forms.repair import RepairForm
from repair.presenters.job_page import ownership_context, plan_context, status_context
from repair.presenters.remote_conflict import conflict_context
from repair.presenters.suggestions import suggestions_context
from repair.presenters.timeline import timeline_of
from repair.views.common import plan_of, status_after
from repair.views.guards import requires

# Buttons that decide something about the job, and save none of its fields.
DECISIONS = {
    action.__name__: action
    for action in (abandon, accept, block, make_canonical, pause, take_url, unblock)
}
SAID = {
    "save": "Saved.",
    "undo": "The edit is undone.",
    "take": "The suggestion is saved as your edit. Re-run the job when you are ready.",
    "take_terms": "The contract has been changed.",
    "dismiss": "The finding stays quiet until it changes.",
    "take_url": "This job runs again as soon as the other page has let go of the URL.",
}
BUTTON_OF: dict[str, str] = {
    Action.EDITED: "save",
    Action.RESUMED: Scope.ONWARD,
    Action.PAUSED: "pause",
    Action.ABANDONED: "abandon",
    Action.ACCEPTED: "accept",
    Action.BLOCKED: "block",
    Action.UNBLOCKED: "unblock",
}


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def show(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    form = RepairForm(plan_of(job_id), request.POST)
    if request.method != "POST":
        return render_page(request, actor, form)
    actor.require(Ability.REPAIR)
    try:
        _submit(actor, form)
    except Refusal as refusal:
        form = RepairForm(plan_of(job_id), request.POST)
        if not _is_double_click(refusal, actor, form):
            return render_page(request, actor, form, refusal)
    if said := SAID.get(form.button.partition(":")[0]):
        messages.success(request, said)
    return redirect(form.plan.job)


@require_safe
@requires(Ability.VIEW)
def status(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    return render(request, "console/job/status.html", status_context(plan_of(job_id), actor))


@require_POST
@requires(Ability.REPAIR)
def plan(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    form = RepairForm(plan_of(job_id), request.POST)
    return render(request, "console/job/plan_update.html", plan_context(form, actor))


def _is_double_click(refusal: Refusal, actor: Actor, form: RepairForm) -> bool:
    """The change that got in first was this very request's."""
    event = refusal.event if isinstance(refusal, Stale) else None
    if event is None or (event.user, event.reason) != (actor.user, form.initial["reason"].strip()):
        return False
    pressed = BUTTON_OF.get(event.action) or event.detail.get("scope")
    return pressed == form.button and not form.has_unsaved_text


def _decision(form: RepairForm) -> Callable[..., Job] | None:
    """After its verb, a button may name what it is about."""
    match form.button.split(":", 2):
        case ["waive", code, field]:
            return partial(waive, code=code, field=field)
        case ["resolve", choice]:
            return partial(resolve_conflict, choice=choice)
        case ["dismiss", _] if form.has_unsaved_text:
            raise Refusal(
                "Dismissing may close the job. Save what you typed first, or take it out."
            )
        case ["dismiss", code]:
            return partial(dismiss, code=code)
        case ["undo", number] if number.isdecimal():
            return partial(undo, event=int(number[:19]))
        case ["take" | "take_terms", number] if number.isdecimal():
            return partial(take_suggestion, suggestion=int(number[:19]), values=form.values)
    return DECISIONS.get(form.button)


def _submit(actor: Actor, form: RepairForm) -> None:
    job, reason, version = form.plan.job, form.initial["reason"], form.version
    button, unedited = form.button, not (form.values or form.resets)
    if decision := _decision(form):
        decision(actor, job, reason=reason, version=version)
    elif button == Scope.ONWARD and job.state == State.PAUSED and unedited:
        resume(actor, job, reason=reason, version=version)
    elif button in ("save", *Scope):
        if any(row.theirs is not None for row in form.rows()):
            raise Stale(job)  # Text that was kept from an older page, whatever its version says.
        rerun = None if button == "save" else Scope(button)
        values, resets = form.values, form.resets
        repair(
            actor, job, values=values, resets=resets, rerun=rerun, reason=reason, version=version
        )
    else:
        raise Refusal("Choose one of the buttons.")


def render_page(
    request: HttpRequest, actor: Actor, form: RepairForm, refusal: Refusal | None = None
) -> HttpResponse:
    job = form.plan.job
    context = status_context(form.plan, actor) | plan_context(form, actor)
    context |= {
        "form": form,
        "terms": in_words(form.plan.contract),
        "attachments": job.page.attachments.defer("file").order_by("id"),
        "timeline": timeline_of(job),
        "other_jobs": job.page.jobs.exclude(pk=job.pk).order_by("-id")[:10],
        **ownership_context(form.plan, actor),
        **conflict_context(form.plan),
        **suggestions_context(form.plan, actor),
        "findings": job.page.findings.order_by("id") if job.is_open else [],
        "refused": refusal is not None,
        "refusal": None if refusal is None or form.refuse(refusal) else refusal,
    }
    form.lock(but=context["editable"] if context["may_edit"] else [])
    return render(request, "console/job/page.html", context, status=status_after(refusal))
