"""What stands around every screen and every list."""

from typing import Any

from django import template

from jobs.models import SavedView
from repair.alerts.incidents import unacknowledged
from repair.presenters import loop, menu
from repair.queries.notifications import unread_by

register = template.Library()
CARRY_FILTERS = {"queue", "causes"}


@register.inclusion_tag("console/parts/menu.html", takes_context=True)
def main_menu(context: template.Context) -> dict[str, Any]:
    user, route = context["user"], _route(context)
    here = menu.screens_beside(user, route)
    places = [(label, of[0].route, of == here) for label, of in menu.places_for(user).items()]
    return {"places": places, "alerts": unacknowledged().count()}


@register.inclusion_tag("console/parts/bell.html", takes_context=True)
def bell(context: template.Context) -> dict[str, Any]:
    return {"unread": unread_by(context["user"]).count()}


@register.inclusion_tag("console/parts/screens.html", takes_context=True)
def screens(context: template.Context) -> dict[str, Any]:
    route, query = _route(context), context["request"].GET.copy()
    for name in ("after", "cause"):
        query.pop(name, None)
    kept = f"?{query.urlencode()}" if query and route in CARRY_FILTERS else ""
    return {
        "screens": [
            (each, kept if each.route in CARRY_FILTERS else "", each.holds(route))
            for each in menu.screens_beside(context["user"], route)
        ]
    }


@register.inclusion_tag("console/parts/saved_views.html", takes_context=True)
def saved_views(context: template.Context) -> dict[str, Any]:
    views = SavedView.objects.shown_to(context["user"]).select_related("owner")
    return {name: context[name] for name in ("user", "request")} | {"views": views.order_by("name")}


@register.inclusion_tag("console/parts/sent_on.html", takes_context=True)
def sent_on(context: template.Context) -> dict[str, Any]:
    return loop.sent_context(context["request"])


@register.simple_tag(takes_context=True)
def list_origin(context: template.Context) -> loop.Origin:
    return loop.Origin.of(context["request"])


def _route(context: template.Context) -> str:
    match = context["request"].resolver_match
    return str(match.url_name) if match else ""
