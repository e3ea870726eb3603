"""Saved views of lists."""

from django.http import HttpRequest, JsonResponse

from jobs.models import SavedView
from repair.actions.saved_views import delete_view, save_view
from repair.api.base import Body, actor_of, api, replies
from repair.api.schemas import Done, Open


class NewView(Body):
    name: str
    address: str
    shared: bool = False


class ViewOut(Open):
    id: int
    name: str
    address: str
    shared: bool
    owner: str


class ViewList(Open):
    items: list[ViewOut]


def _json(view: SavedView) -> dict[str, object]:
    own = {name: getattr(view, name) for name in ("id", "name", "address", "shared")}
    return own | {"owner": view.owner.username}


@api.get("views", response=replies(ViewList), tags=["views"])
def list_views(request: HttpRequest) -> JsonResponse:
    views = SavedView.objects.shown_to(actor_of(request).user).select_related("owner")
    return JsonResponse({"items": list(map(_json, views.order_by("name", "id")))})


@api.post("views", response=replies(ViewOut), tags=["views"])
def create_view(request: HttpRequest, body: NewView) -> JsonResponse:
    return JsonResponse(_json(save_view(actor_of(request), **dict(body))))


@api.post("views/{int:view_id}/delete", response=replies(Done), tags=["views"])
def remove_view(request: HttpRequest, view_id: int) -> JsonResponse:
    return JsonResponse({"message": f"Deleted {delete_view(actor_of(request), view_id)}."})
