"""The job page's small forms. Each does one action and leads back to a job."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from jobs.accounts.actors import Actor
from jobs.accounts.mentions import unknown_names_in
from jobs.errors import Refusal
from jobs.models import Job
from repair.actions.declaration import JobAction, is_list
from repair.forms.repair import RepairForm
from repair.views.common import plan_of
from repair.views.guards import requires
from repair.views.job import render_page


def path_for(action: JobAction[...]) -> URLPattern:
    """Make the address of a form whose inputs are named after the action's arguments."""

    @require_POST
    @requires(action.ability)
    def view(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
        job = get_object_or_404(Job, pk=job_id)
        sent = {
            name: request.POST.getlist(name) if is_list(argument) else request.POST.get(name, "")
            for name, argument in action.arguments.model_fields.items()
            if name != "version"  # None of these forms shows a field's value.
        }
        try:
            job = action.perform(actor, job, sent)
        except Refusal as refusal:
            return render_page(request, actor, RepairForm(plan_of(job_id)), refusal)
        if action.said:
            messages.success(request, action.said)
        if untold := unknown_names_in(request.POST.get("text", "")):
            messages.error(request, untold)
        return redirect(job)

    address = f"jobs/<int:job_id>/{action.name.replace('_', '-')}/"
    return path(address, view, name=f"job_{action.name}")
