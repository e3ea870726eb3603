from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Alert
from repair.actions.acknowledge_alert import acknowledge, mute
from repair.alerts import outbox
from repair.alerts.incidents import open_alerts
from repair.queries.paging import slice_of
from repair.views.common import status_after
from repair.views.guards import requires

MUTES = [(1, "An hour"), (24, "A day"), (168, "A week")]


@require_safe
@requires(Ability.VIEW)
def index(request: HttpRequest, actor: Actor) -> HttpResponse:
    return _render(request, None)


@require_POST
@requires(Ability.REPAIR)
def acknowledge_or_mute(request: HttpRequest, actor: Actor, alert_id: int) -> HttpResponse:
    alert, hours = get_object_or_404(Alert, pk=alert_id), request.POST.get("hours")
    try:
        if hours is None:
            acknowledge(actor, alert)
        else:
            number = int(hours[:9]) if hours.isdecimal() else -1
            mute(actor, alert, hours=number, reason=request.POST.get("reason", ""))
    except Refusal as refusal:
        return _render(request, refusal)
    return redirect("alerts")


def _render(request: HttpRequest, refusal: Refusal | None) -> HttpResponse:
    cleared = Alert.objects.exclude(cleared_at=None)
    context = {
        "open": open_alerts().order_by("-id"),
        "slice": slice_of(cleared, ["-id"], request.GET.get("after", "")),
        "mutes": MUTES,
        "undelivered": [message for message in outbox.failing() if message.channel],
        "refusal": refusal,
    }
    return render(request, "console/alerts.html", context, status=status_after(refusal))
