"""A person's notifications, and the names that they can mention."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.mentions import people
from jobs.accounts.roles import Ability
from repair.actions.read_notifications import read_notifications
from repair.queries.notifications import notifications_of, unread_by
from repair.queries.paging import slice_of
from repair.views.common import number_in
from repair.views.guards import requires


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def index(request: HttpRequest, actor: Actor) -> HttpResponse:
    theirs = notifications_of(actor.user)
    if request.method != "POST":
        found = slice_of(theirs, ["-id"], request.GET.get("after", ""))
        context = {"slice": found, "unread": unread_by(actor.user).exists()}
        return render(request, "console/notifications.html", context)
    if opened := theirs.filter(pk=number_in(request.POST.get("open", ""))).first():
        read_notifications(actor, [opened.pk])
        return redirect(opened.link)
    # Only as far as the list went: what has come since has not been seen.
    seen = theirs.filter(pk__lte=number_in(request.POST.get("up_to", "")), read=False)
    read_notifications(actor, list(seen.values_list("id", flat=True)))
    return redirect("notifications")


@require_safe
@requires(Ability.VIEW)
def count(request: HttpRequest, actor: Actor) -> JsonResponse:
    return JsonResponse({"unread": unread_by(actor.user).count()})


@require_safe
@requires(Ability.VIEW)
def names(request: HttpRequest, actor: Actor) -> JsonResponse:
    others = sorted((each for each in people() if each != actor.user), key=str)
    return JsonResponse({"people": [[each.username, ", ".join(each.roles)] for each in others]})
