"""The caller's own notifications."""

from typing import Annotated, Any

from django.http import HttpRequest, JsonResponse
from ninja import Query
from pydantic import Field

from repair.actions.read_notifications import read_notifications
from repair.api.base import Body, actor_of, api, replies
from repair.api.reading import Paging, paged
from repair.api.schemas import Done, NotificationList
from repair.exports.as_json import notification_json
from repair.queries.notifications import UNREAD, notifications_of


class NotificationQuery(Paging):
    unread: bool = False


class Seen(Body):
    ids: Annotated[list[Annotated[int, Field(ge=1, le=2**62)]], Field(max_length=500)]


@api.get("notifications", response=replies(NotificationList), tags=["alerts"])
def list_notifications(request: HttpRequest, query: Query[NotificationQuery]) -> JsonResponse:
    """List the caller's notifications, oldest first."""
    theirs = notifications_of(actor_of(request).user)
    return paged(theirs.filter(UNREAD) if query.unread else theirs, query, notification_json)


@api.post("notifications/read", response=replies(Done), tags=["alerts"])
def mark_notifications_read(request: HttpRequest, body: Seen) -> dict[str, Any]:
    return {"message": f"Marked {read_notifications(actor_of(request), body.ids):,} as read."}
