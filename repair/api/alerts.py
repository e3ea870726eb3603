"""Alerts, and what a person gets by email."""

from typing import Any

from django.http import HttpRequest, JsonResponse
from ninja import Query

from jobs.accounts.models import Mail
from jobs.models import Alert
from repair.actions.acknowledge_alert import acknowledge, mute
from repair.actions.choose_mail import choose_mail
from repair.alerts.announcing import alert_json
from repair.alerts.incidents import open_alerts
from repair.api.acting import Reasoned
from repair.api.base import Body, actor_of, api, replies
from repair.api.reading import Paging, paged
from repair.api.schemas import AlertList, AlertOut, Done
from repair.queries.lookups import alert_numbered


class AlertQuery(Paging):
    open: bool = False


class Mute(Reasoned):
    hours: int


class MailChoice(Body):
    wanted: list[Mail]


@api.get("alerts", response=replies(AlertList), tags=["alerts"])
def list_alerts(request: HttpRequest, query: Query[AlertQuery]) -> JsonResponse:
    alerts = open_alerts() if query.open else Alert.objects.all()
    return paged(alerts.select_related("pipeline"), query, alert_json)


@api.post("alerts/{int:alert_id}/acknowledge", response=replies(AlertOut), tags=["alerts"])
def acknowledge_alert(request: HttpRequest, alert_id: int) -> JsonResponse:
    return JsonResponse(alert_json(acknowledge(actor_of(request), alert_numbered(alert_id))))


@api.post("alerts/{int:alert_id}/mute", response=replies(AlertOut), tags=["alerts"])
def mute_alert(request: HttpRequest, alert_id: int, body: Mute) -> JsonResponse:
    """Mute an alert. With 0 hours, it ends the mute."""
    return JsonResponse(alert_json(mute(actor_of(request), alert_numbered(alert_id), **dict(body))))


@api.post("mail", response=replies(Done), tags=["alerts"])
def set_mail(request: HttpRequest, body: MailChoice) -> dict[str, Any]:
    choose_mail(actor_of(request), body.wanted)
    return {"message": "Saved."}
