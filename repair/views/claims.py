from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Job
from repair.actions.claim import claim as claim_job
from repair.actions.claim_next import claim_next
from repair.actions.release import release as release_job
from repair.views.guards import requires


@require_POST
@requires(Ability.REPAIR)
def claim(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    return _back_to_job(request, actor, job_id, claim_job)


@require_POST
@requires(Ability.REPAIR)
def release(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    return _back_to_job(request, actor, job_id, release_job)


@require_POST
@requires(Ability.REPAIR)
def next_job(request: HttpRequest, actor: Actor) -> HttpResponse:
    if job := claim_next(actor):
        return redirect(job)
    messages.info(request, "There is no job left for you to take.")
    return redirect("queue")


def _back_to_job(
    request: HttpRequest, actor: Actor, job_id: int, action: Callable[[Actor, Job], Job]
) -> HttpResponse:
    job = get_object_or_404(Job, pk=job_id)
    try:
        action(actor, job)
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect(job)
