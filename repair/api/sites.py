"""What a site holds besides our pages, and its redirects."""

from dataclasses import asdict
from datetime import date
from typing import Any, Literal

from django.http import HttpRequest, JsonResponse
from ninja import Query
from pydantic import Base64Bytes

from jobs.models import SitePost
from jobs.publishing.redirects import old_to_new
from jobs.values import Fields
from repair.actions.adopt import adopt_posts, matching
from repair.actions.import_measurements import import_sent_measurements
from repair.actions.mend_links import mend_inherited_links
from repair.actions.read_inventory import read_inventory
from repair.actions.recheck import recheck_site
from repair.api.acting import Reasoned
from repair.api.base import Body, actor_of, api, replies
from repair.api.reading import Paging, paged
from repair.api.schemas import Done, MeasuredOut, PostList, RedirectList
from repair.queries.lookups import pipeline_named, site_named


class PostQuery(Paging):
    q: str = ""


class SearchExport(Body):
    file_name: str
    file: Base64Bytes
    until: date | None = None


class Adoption(Reasoned):
    posts: list[str] | Literal["all"]


@api.get("sites/{name}/posts", response=replies(PostList), tags=["sites"])
def list_posts(request: HttpRequest, name: str, query: Query[PostQuery]) -> JsonResponse:
    """List the inventory: posts that no page of ours accounts for."""
    return paged(matching(site_named(name).posts.defer("post"), query.q), query, _post_json)


@api.post("sites/{name}/read", response=replies(Done), tags=["sites"])
def read_site(request: HttpRequest, name: str) -> dict[str, Any]:
    read_inventory(actor_of(request), site_named(name))
    return {"message": f"{name} is being read again."}


@api.post("sites/{name}/recheck", response=replies(Done), tags=["sites"])
def recheck(request: HttpRequest, name: str) -> dict[str, Any]:
    return {"message": f"Rechecking {recheck_site(actor_of(request), site_named(name)):,}."}


@api.post("sites/{name}/mend-links", response=replies(Done), tags=["sites"])
def mend_links(request: HttpRequest, name: str) -> dict[str, Any]:
    """Mend the related links that were dead before an upgrade."""
    return {"message": mend_inherited_links(actor_of(request), site_named(name))}


@api.post("sites/{name}/measurements", response=replies(MeasuredOut), tags=["sites"])
def measure(request: HttpRequest, name: str, body: SearchExport) -> dict[str, Any]:
    """Import a Search Console export, sent in base64."""
    actor, site = actor_of(request), site_named(name)
    return asdict(
        import_sent_measurements(actor, site, name=body.file_name, data=body.file, until=body.until)
    )


@api.get("sites/{name}/redirects", response=replies(RedirectList), tags=["sites"])
def list_redirects(request: HttpRequest, name: str) -> JsonResponse:
    pairs = old_to_new(site_named(name))
    return JsonResponse({"items": [{"old": old, "new": new} for old, new in pairs]})


@api.post("pipelines/{name}/adopt", response=replies(Done), tags=["sites"])
def adopt(request: HttpRequest, name: str, body: Adoption) -> dict[str, Any]:
    """Make pages of posts in the inventory of the pipeline's site, by their ids there."""
    posts = None if body.posts == "all" else body.posts
    count = adopt_posts(actor_of(request), pipeline_named(name), posts=posts, reason=body.reason)
    return {"message": f"Adopting {count:,}."}


def _post_json(post: SitePost) -> Fields:
    shown = {"id": post.remote_id, "title": post.title, "url": post.url, "public": post.public}
    return shown | {"adopt_error": post.adopt_error or None}
