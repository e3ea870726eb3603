"""The job page, and the two parts of it that refresh by themselves."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Scope, State
from repair.actions.abandon import abandon
from repair.actions.accept import accept
from repair.actions.base import Stale
from repair.actions.block import block
from repair.actions.make_canonical import make_canonical
from repair.actions.pause import pause
from repair.actions.repair import repair
from repair.actions.resolve_conflict import resolve_conflict
from repair.actions.resume import resume
from repair.actions.take_url import take_url
from repair.actions.unblock import unblock
from repair.actions.undo import undo
from repair.actions.waive import waive
from repair.forms.repair import RepairForm
from repair.presenters.contract import in_words
from repair.presenters.job_page import ownership_context, plan_context, status_context
from repair.presenters.standoff import standoff_context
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


def _submit(actor: Actor, form: RepairForm) -> None:
    job, reason, version = form.plan.job, form.initial["reason"], form.version
    button, unedited = form.button, not (form.values or form.resets)
    verb, _, rest = button.partition(":")
    if button in DECISIONS:
        DECISIONS[button](actor, job, reason=reason, version=version)
    elif verb == "waive":
        code, _, field = rest.partition(":")
        waive(actor, job, code=code, field=field, reason=reason, version=version)
    elif verb == "resolve":
        resolve_conflict(actor, job, choice=rest, reason=reason, version=version)
    elif verb == "undo" and rest.isdecimal():
        undo(actor, job, event=int(rest), reason=reason, version=version)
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
        **standoff_context(form.plan),
        "refused": refusal is not None,
        "refusal": None if refusal is None or form.refuse(refusal) else refusal,
    }
    form.lock(but=context["editable"] if context["may_edit"] else [])
    return render(request, "console/job/page.html", context, status=status_after(refusal))
