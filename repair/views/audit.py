from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.models import Event
from repair.paging import slice_of
from repair.views.guards import requires


@require_safe
@requires(Ability.VIEW)
def log(request: HttpRequest, actor: Actor) -> HttpResponse:
    everything = request.GET.get("show") == "all"
    events = Event.objects.select_related("job__page", "job__pipeline").defer("job__page__source")
    if not everything:
        events = events.filter(automatic=False)
    found = slice_of(events, ["-id"], request.GET.get("after", ""))
    return render(request, "console/audit.html", {"slice": found, "everything": everything})
