from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.models import Pipeline, Site
from repair.forms.dashboard import PERIODS, ScopeForm
from repair.presenters.dashboard import dashboard_context
from repair.views.guards import requires


@require_safe
@requires(Ability.VIEW)
def show(request: HttpRequest, actor: Actor) -> HttpResponse:
    form, pipelines = ScopeForm(request.GET), Pipeline.objects.filter(is_task=False)
    scope = form.scope(request.COOKIES.get("mendery_zone", ""))
    context = dashboard_context(scope) | {
        "form": form,
        "periods": PERIODS.items(),
        "pipelines": pipelines.order_by("label").values_list("name", "label"),
        "sites": Site.objects.order_by("name").values_list("name", "name"),
    }
    return render(request, "console/dashboard/page.html", context)
