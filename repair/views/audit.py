from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from jobs.accounts.actors import COMMAND_LINE, SYSTEM, Actor
from jobs.accounts.models import User
from jobs.accounts.roles import Ability
from jobs.models import Action, Event
from repair.exports.spreadsheets import audit_csv
from repair.queries.audit import with_failures
from repair.queries.filters import EventFilter
from repair.queries.paging import slice_of
from repair.views.common import csv_download
from repair.views.guards import requires


@require_safe
@requires(Ability.VIEW)
def log(request: HttpRequest, actor: Actor) -> HttpResponse:
    people = User.objects.order_by("username").values_list("username", flat=True)
    found = slice_of(_events(request), ["-id"], request.GET.get("after", ""))
    context = {
        "slice": found,
        "lines": list(with_failures(found.rows)),
        "everything": request.GET.get("show") == "all",
        "filter": EventFilter(request.GET),
        "actors": [(name, name) for name in [*people, COMMAND_LINE.name, SYSTEM.name]],
        "actions": sorted(Action.choices, key=lambda choice: choice[1]),
    }
    return render(request, "console/audit.html", context)


@require_safe
@requires(Ability.VIEW)
def export(request: HttpRequest, actor: Actor) -> StreamingHttpResponse:
    return csv_download(audit_csv(_events(request)), "audit.csv")


def _events(request: HttpRequest) -> QuerySet[Event]:
    events = Event.objects.select_related("job__page", "job__pipeline").defer("job__page__source")
    given = EventFilter(request.GET)
    if request.GET.get("show") != "all" and not given.asks_for_routine:
        events = events.filter(automatic=False)
    return given.narrow(events)
