from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Pipeline, Site
from repair.actions.propose import propose as propose_job
from repair.forms.contract import ProposalForm
from repair.presenters.board import lanes_of
from repair.queries.counting import JobSet
from repair.queries.filters import JobFilter
from repair.views.common import status_after
from repair.views.guards import requires


@require_safe
@requires(Ability.VIEW)
def show(request: HttpRequest, actor: Actor) -> HttpResponse:
    job_filter = JobFilter(request.GET)
    pipelines = Pipeline.objects.filter(site__in=Site.objects.taking_pages())
    of_pages = JobSet.everything().filter(Q(pipeline__in=pipelines))
    context = {
        "filter": job_filter,
        "pipelines": pipelines.order_by("label").values_list("name", "label"),
        "lanes": lanes_of(job_filter.narrow_set(of_pages, but="stage")),
    }
    return render(request, "console/board.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.CONTRIBUTE)
def propose(request: HttpRequest, actor: Actor) -> HttpResponse:
    form, refusal = ProposalForm(request.POST or None), None
    if form.is_valid():
        data = form.cleaned_data
        try:
            job = propose_job(
                actor, data["pipeline"], title=data["title"], terms=form.terms, key=data["key"]
            )
            return redirect(job)
        except Refusal as refused:
            refusal = refused
    elif form.is_bound:
        refusal = Refusal("Correct the fields that are marked.")
    context = {"form": form, "refusal": refusal}
    return render(request, "console/propose.html", context, status=status_after(refusal))
