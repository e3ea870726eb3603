"""The job page, and the two parts of it that refresh by themselves."""

from datetime import timedelta

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import push_url, reswap

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Job, Scope, State
from repair.actions.accept_replacement import accept_replacement
from repair.actions.base import Stale
from repair.actions.declaration import job_actions
from repair.actions.overrides import with_edits
from repair.actions.repair import repair
from repair.actions.resolve_conflict import RemoteConflict
from repair.actions.resume import resume
from repair.actions.revise import revise
from repair.actions.take_suggestion import take_suggestion
from repair.forms.contract_labels import in_words
from repair.forms.repair import RepairForm
from repair.presenters.buttons import buttons_for
from repair.presenters.job_page import ownership_context, plan_context, status_context
from repair.presenters.loop import Origin, note_seen, note_sent
from repair.presenters.remote_conflict import conflict_context
from repair.presenters.suggestions import suggestions_context
from repair.presenters.threads import threads_context
from repair.presenters.timeline import timeline_of
from repair.presenters.work import work_context
from repair.queries.reasons import recent_reasons
from repair.queries.threads import Displayed, placed_thread, threads_of
from repair.views.common import lead_to, number_in, plan_of, press, status_after
from repair.views.guards import requires
from repair.views.loop import address_after

SAID = {"save": "Saved.", "take_terms": "The assignment has been changed."}
MAIN, AND_NEXT, COMPARE, CARRY_ON = "main", "and_next", "compare", "carry_on"
# These save no field and start no run, so what was typed can stay in the form.
LEAVE_THE_TEXT = ("pause", "block", "accept", "take_terms")


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def show(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    form = RepairForm(plan_of(job_id), request.POST)
    if request.method != "POST":
        note_seen(request, form.plan.job)
        return render_page(request, actor, form)
    actor.require(Ability.REPAIR)
    as_listed = form.plan.job
    button = _main_button(actor, form) if form.button in (MAIN, AND_NEXT) else form.button
    try:
        if button == COMPARE:
            return _compare(request, actor, form)
        if button == CARRY_ON:
            return _carry_on(request, actor, form)
        if (pressed := button.partition(":"))[0] == accept_replacement.name:
            return _accept(request, actor, form, number_in(pressed[2]))
        _submit(actor, form, button)
    except Refusal as refusal:
        form = RepairForm(plan_of(job_id), request.POST)
        if not _is_double_click(refusal, actor, form, button):
            return render_page(request, actor, form, refusal)
    if form.button == AND_NEXT:
        return _go_on(request, actor, as_listed)
    name, actions = button.partition(":")[0], job_actions()
    if said := actions[name].said if name in actions else SAID.get(name):
        messages.success(request, said)
    if name in LEAVE_THE_TEXT and form.changed:
        text = request.POST.copy()
        text["reason"] = ""
        return render_page(request, actor, RepairForm(plan_of(job_id), text))
    return redirect(form.plan.job.get_absolute_url() + Origin.of(request).suffix)


@require_safe
@requires(Ability.VIEW)
def status(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    return render(request, "console/job/status.html", status_context(plan_of(job_id), actor))


@require_POST
@requires(Ability.REPAIR)
def plan(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    form = RepairForm(plan_of(job_id), request.POST)
    return render(request, "console/job/plan_update.html", plan_context(form, actor))


def _main_button(actor: Actor, form: RepairForm) -> str:
    """Return the button that Enter stands for, or "" where the person must choose one.

    The screen's main button follows the typing only after a moment, so it cannot be trusted to.
    """
    if RemoteConflict.of(form.plan.job) and not form.changed:
        return ""
    buttons = buttons_for(form.plan, actor, edited=bool(form.values or form.resets))
    return next((value for value, button in buttons if not button.help), "save")


def _go_on(request: HttpRequest, actor: Actor, job: Job) -> HttpResponse:
    note_sent(request, job)
    return lead_to(request, address_after(request, actor, job))


def _accept(request: HttpRequest, actor: Actor, form: RepairForm, thread: int) -> HttpResponse:
    """Accept a replacement, and come back to the same place with what was typed still unsaved."""
    job, text = form.plan.job, request.POST.copy()
    field = placed_thread(Displayed(form.plan), thread).thread.field
    if field in form.resets:
        _check_nothing_is_lost(form, [field])
    if field in form.unsaved:  # Otherwise saving that text would undo the replacement unseen.
        _check_nothing_is_overwritten(form)
        typed = Displayed(with_edits(form.plan, {field: form.values[field]}, []))
        text[f"f-{field}"] = placed_thread(typed, thread).accepted_in(typed)
    accept_replacement(actor, job, thread=thread)
    text.pop(f"seen-{field}", None)
    if field not in form.unsaved:
        text.pop(f"f-{field}", None)
    if "HX-Request" not in request.headers and not form.changed:
        return redirect(f"{job.get_absolute_url()}#thread-{thread}")
    response = render_page(request, actor, RepairForm(plan_of(job.pk), text))
    return reswap(response, "outerHTML")  # Without the form's own scroll to the top.


def _compare(request: HttpRequest, actor: Actor, form: RepairForm) -> HttpResponse:
    """Show unsaved text beside what is saved now, and say who else has changed the job."""
    job = form.plan.job
    if not form.changed:
        return redirect(job)
    stale = Stale(job) if form.version != job.version else None
    by_another = stale and stale.event and stale.event.user != actor.user
    return render_page(request, actor, form, stale if by_another else None)


def _carry_on(request: HttpRequest, actor: Actor, form: RepairForm) -> HttpResponse:
    """Put unsaved text in the form of the page's open job, and open one if it has none."""
    job = form.plan.job.page.jobs.newest()
    if not job.is_open:
        job = revise(actor, job, reason=form.initial["reason"])
    response = render_page(request, actor, RepairForm(plan_of(job.pk), request.POST))
    return push_url(response, job.get_absolute_url())


def _is_double_click(refusal: Refusal, actor: Actor, form: RepairForm, button: str) -> bool:
    """Say whether the change that got in first was this very request's."""
    event = refusal.event if isinstance(refusal, Stale) else None
    if event is None or (event.user, event.reason) != (actor.user, form.initial["reason"].strip()):
        return False
    if action := job_actions().get(button):
        same = action.event == event.action
    else:
        in_the_form: dict[str, str] = {Action.EDITED: "save", Action.RESUMED: Scope.ONWARD}
        same = button == (in_the_form.get(event.action) or event.detail.get("scope"))
    return same and (button in LEAVE_THE_TEXT or not form.unsaved)


def _submit(actor: Actor, form: RepairForm, button: str) -> None:
    job, reason, version = form.plan.job, form.initial["reason"], form.version
    values, resets = form.values, form.resets
    match button.split(":"):
        case [Scope.ONWARD] if job.state == State.PAUSED and not (values or resets):
            resume(actor, job, reason=reason, version=version)
        case [_] if button in ("save", *Scope):
            _check_nothing_is_overwritten(form)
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
        case ["take" | "take_terms" as kind, number] if number.isdecimal():
            taken = int(number[:19])
            if kind == "take":
                suggested = job.suggestions.filter(pk=taken).values_list("values", flat=True)
                replaced = [name for name in form.unsaved if name in (suggested.first() or {})]
                _check_nothing_is_lost(form, [*replaced, *resets])
                _check_nothing_is_overwritten(form)
            take_suggestion(
                actor, job, suggestion=taken, values=values, reason=reason, version=version
            )
        case [name, *_]:
            if name not in LEAVE_THE_TEXT:
                _check_nothing_is_lost(form, form.changed)
            press(button, actor, job, reason=reason, version=version)


def _check_nothing_is_overwritten(form: RepairForm) -> None:
    """Refuse text that was typed over a value that has changed since, whatever the version."""
    if any(row.clashes for row in form.rows()):
        raise Stale(form.plan.job)


def _check_nothing_is_lost(form: RepairForm, dropped: list[str]) -> None:
    """Refuse a button that would go on without these changes to the form."""
    if not dropped:
        return
    if form.version != form.plan.job.version:
        raise Stale(form.plan.job)  # The form comes back with the new version, so say why.
    labels = ", ".join(f"“{form.plan.label_of(name)}”" for name in dropped)
    raise Refusal(
        f"That button would lose what you typed in {labels}, so nothing was done. "
        "Save or discard your changes first."
    )


def render_page(
    request: HttpRequest, actor: Actor, form: RepairForm, refusal: Refusal | None = None
) -> HttpResponse:
    job = form.plan.job
    has_somewhere_to_go = not job.is_open and (not form.plan.chain or job.page.jobs.open().exists())
    context = status_context(form.plan, actor) | plan_context(form, actor)
    context |= {
        "form": form,
        "origin": Origin.of(request),
        "recent_reasons": recent_reasons(actor),
        "tomorrow": timezone.now() + timedelta(days=1),
        "next_week": timezone.now() + timedelta(days=7),
        "terms": in_words(form.plan.contract),
        "attachments": job.page.attachments.defer("file").order_by("id"),
        "timeline": timeline_of(form.plan),
        "other_jobs": job.page.jobs.exclude(pk=job.pk).order_by("-id")[:10],
        **ownership_context(form.plan, actor),
        **work_context(job),
        **conflict_context(form.plan),
        **suggestions_context(form.plan, actor),
        "findings": job.page.findings.order_by("id") if job.is_open else [],
        "sent_back": bool(refusal or form.posted),
        "may_carry_on": has_somewhere_to_go and form.changed and actor.can(Ability.REPAIR),
        "refusal": None if refusal is None or (form.posted and form.refuse(refusal)) else refusal,
    }
    if threads_of(job).exists():
        context |= threads_context(form.plan, actor, may_accept=context["may_edit"])
    form.lock(but=context["editable"] if context["may_edit"] else [])
    return render(request, "console/job/page.html", context, status=status_after(refusal))
