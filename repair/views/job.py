"""The job page, and the two parts of it that refresh by themselves."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Scope, State
from repair.actions.base import Stale
from repair.actions.declaration import job_actions
from repair.actions.repair import repair
from repair.actions.resume import resume
from repair.actions.take_suggestion import take_suggestion
from repair.forms.contract_labels import in_words
from repair.forms.repair import RepairForm
from repair.presenters.job_page import ownership_context, plan_context, status_context
from repair.presenters.remote_conflict import conflict_context
from repair.presenters.suggestions import suggestions_context
from repair.presenters.timeline import timeline_of
from repair.presenters.work import work_context
from repair.views.common import plan_of, press, status_after
from repair.views.guards import requires

SAID = {"save": "Saved.", "take_terms": "The contract has been changed."}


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
    name, actions = form.button.partition(":")[0], job_actions()
    if said := actions[name].said if name in actions else SAID.get(name):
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
    """Say whether the change that got in first was this very request's."""
    event = refusal.event if isinstance(refusal, Stale) else None
    if event is None or (event.user, event.reason) != (actor.user, form.initial["reason"].strip()):
        return False
    if action := job_actions().get(form.button):
        same = action.event == event.action
    else:
        in_the_form: dict[str, str] = {Action.EDITED: "save", Action.RESUMED: Scope.ONWARD}
        same = form.button == (in_the_form.get(event.action) or event.detail.get("scope"))
    return same and not form.has_unsaved_text


def _submit(actor: Actor, form: RepairForm) -> None:
    job, reason, version = form.plan.job, form.initial["reason"], form.version
    values, resets = form.values, form.resets
    match form.button.split(":"):
        case [Scope.ONWARD] if job.state == State.PAUSED and not (values or resets):
            resume(actor, job, reason=reason, version=version)
        case [button] if button in ("save", *Scope):
            if any(row.theirs is not None for row in form.rows()):
                raise Stale(job)  # Text that was kept from an older page, whatever its version.
            rerun = None if button == "save" else Scope(button)
            repair(
                actor,
                job,
                values=values,
                resets=resets,
                rerun=rerun,
                reason=reason,
                version=version,
            )
        case ["take" | "take_terms", number] if number.isdecimal():
            taken = int(number[:19])
            take_suggestion(
                actor, job, suggestion=taken, values=values, reason=reason, version=version
            )
        case ["dismiss", _] if form.has_unsaved_text:
            raise Refusal(
                "Dismissing may close the job. Save what you typed first, or take it out."
            )
        case _:
            press(form.button, actor, job, reason=reason, version=version)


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
        **work_context(job),
        **conflict_context(form.plan),
        **suggestions_context(form.plan, actor),
        "findings": job.page.findings.order_by("id") if job.is_open else [],
        "refused": refusal is not None,
        "refusal": None if refusal is None or form.refuse(refusal) else refusal,
    }
    form.lock(but=context["editable"] if context["may_edit"] else [])
    return render(request, "console/job/page.html", context, status=status_after(refusal))
