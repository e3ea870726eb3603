"""The job page's small forms. Each does one action and leads back to a job."""

from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Job
from repair.actions.claim_next import claim_next
from repair.forms.repair import RepairForm
from repair.views.common import plan_of
from repair.views.guards import requires
from repair.views.job import render_page


def view_of(
    action: Callable[..., Job], ability: Ability, *keywords: str
) -> Callable[..., HttpResponseBase]:
    """The form's inputs are named after the action's keyword arguments."""

    @require_POST
    @requires(ability)
    def view(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
        job = get_object_or_404(Job, pk=job_id)
        try:
            return redirect(action(actor, job, **{k: request.POST.get(k, "") for k in keywords}))
        except Refusal as refusal:
            return render_page(request, actor, RepairForm(plan_of(job_id)), refusal)

    return view


@require_POST
@requires(Ability.REPAIR)
def next_job(request: HttpRequest, actor: Actor) -> HttpResponse:
    if job := claim_next(actor):
        return redirect(job)
    messages.info(request, "There is no job left for you to take.")
    return redirect("queue")
