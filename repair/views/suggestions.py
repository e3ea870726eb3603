"""The card in which a model is asked. It refreshes by itself, and leaves the form alone."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from repair.actions.ask_model import ask_model
from repair.presenters.job_page import ownership_context
from repair.presenters.suggestions import suggestions_context
from repair.views.common import plan_of, status_after
from repair.views.guards import requires


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def show(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    plan, refusal, reviewing = plan_of(job_id), None, "reviewing" in request.GET
    if request.method == "POST":
        actor.require(Ability.CONTRIBUTE)
        try:
            ask_model.perform(actor, plan.job, request.POST.dict())
        except Refusal as refused:
            refusal = refused
    if "HX-Request" not in request.headers:
        if refusal:
            messages.error(request, str(refusal))
        return redirect("job_review" if reviewing else "job", job_id)
    context = suggestions_context(plan, actor, reviewing=reviewing)
    context |= {"may_edit": ownership_context(plan, actor)["may_edit"], "not_asked": refusal}
    return render(request, "console/job/suggestions.html", context, status=status_after(refusal))
