"""Making pages of the posts that a site already holds. Nothing is written to the site."""

import time
from collections.abc import Collection
from dataclasses import replace
from itertools import takewhile
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.indexing import DEFAULT_ROBOTS
from jobs.content.paths import BadPath, clean_path
from jobs.content.rendering import without_links
from jobs.engine.moves import recorded
from jobs.engine.passes import ROWS_PER_PASS, for_each
from jobs.engine.plan import Plan
from jobs.engine.preview import preview
from jobs.errors import Refusal
from jobs.intake.opening import new_job, save_new
from jobs.models import Action, Page, Pipeline, SitePost
from jobs.models.blob import pack
from jobs.pipelines.bound import current
from jobs.publishing import inventory, reservations, revisions
from jobs.publishing.writes import Write
from jobs.sdk import Content, Post, PostStatus, Receipt
from jobs.values import Fields, clean_text, digest, stored_as
from repair.actions.base import checked_reason
from repair.actions.import_pages import check_takes_imports

SECONDS_PER_PASS = 1


def adopt_posts(
    actor: Actor,
    pipeline: Pipeline,
    *,
    reason: str,
    posts: Collection[str] | None = None,
    q: str = "",
) -> int:
    """Those with these ids in the CMS, or else all public ones whose title or URL holds `q`.

    The first are adopted at once and the rest by the scheduler. Returns how many there are.
    """
    actor.require(Ability.MANAGE)
    if actor.user is None:
        raise Refusal("Posts are adopted in a person's name.")
    reason = checked_reason(reason)
    check_takes_imports(pipeline)
    if set(current(pipeline).definition.templates) - {"path"}:
        raise Refusal(
            f"The templates of {pipeline} would rewrite them. Choose a pipeline with none."
        )
    chosen = matching(pipeline.site.posts.filter(public=True), q)
    if posts is not None:
        chosen = chosen.filter(remote_id__in=map(clean_text, posts))
        for unknown in sorted(set(posts) - set(chosen.values_list("remote_id", flat=True))):
            raise Refusal(f"The inventory of {pipeline.site} has no public post {unknown}.")
    count = chosen.update(
        adopt_into=pipeline, adopt_by=actor.user, adopt_reason=reason, adopt_error=""
    )
    if not count:
        raise Refusal(f"The inventory of {pipeline.site} has no public post to adopt.")
    adopt_marked_posts()
    return count


def matching(posts: QuerySet[SitePost], q: str) -> QuerySet[SitePost]:
    for word in clean_text(q).split():
        posts = posts.filter(Q(title__icontains=word) | Q(url__icontains=word))
    return posts


def adopt_marked_posts() -> int:
    deadline = time.monotonic() + SECONDS_PER_PASS
    marked = SitePost.objects.filter(adopt_into__isnull=False).order_by("id")
    ids = list(marked.values_list("id", flat=True)[:ROWS_PER_PASS])
    return for_each(takewhile(lambda _: time.monotonic() < deadline, ids), _adopt_or_say_why)


def fields_of(post: Post) -> Fields:
    given = {"title": post.title, "description": post.description, "body": without_links(post.html)}
    fields: Fields = stored_as(given | {"date": post.date, "post_type": post.post_type}, "The post")
    return fields


def take_as_live(plan: Plan, post: Post) -> None:
    """Record that the post is this page, rendered from its present fields. Lock the page first.

    Later writes send only what differs from that, so the rest of the post stays as it is.
    """
    job, page, result = plan.job, plan.job.page, preview(plan)
    check_is_free(page, post)
    try:
        path = clean_path(post.path)
    except BadPath as error:
        raise Refusal(f"Its path {error}.") from error
    if blockers := reservations.reserve(page, reservations.Wish(path)):
        raise Refusal(f"“{blockers[0].page.title}” wants its URL. Decide on that page's job.")
    content = _as_held(page, post, plan.content_of(result.fields | {"path": path}))
    revision = revisions.revision_for(page, content, text_key="")
    revisions.keep(page, job, revision, content, result.fields)
    receipt = Receipt(post.url, post.remote_id, post.stamp)
    Write.of(page, revision, plan.pipeline.site, job).confirm(page, receipt)


def _as_held(page: Page, post: Post, ours: Content) -> Content:
    """Their text, and beside it only what we have sent before. The rest is still to be sent."""
    beside: dict[str, Any] = {"date": post.date, "author": "", "image": ""}
    beside |= {"categories": [], "tags": [], "aliases": []}
    if live := revisions.live_revision(page):
        beside = {name: getattr(revisions.content_of(live), name) for name in beside}
    return replace(ours, canonical=ours.url, robots=DEFAULT_ROBOTS, redirect_to="", **beside)


def check_is_free(page: Page, post: Post) -> None:
    others = Page.objects.filter(site=page.site_id, remote_id=post.remote_id).exclude(pk=page.pk)
    if owner := others.first():
        raise Refusal(f"That post belongs to the page “{owner.title}”.")


def _adopt_or_say_why(post_id: int) -> bool:
    try:
        _adopt(post_id)
    except Refusal as refusal:
        SitePost.objects.filter(pk=post_id).update(adopt_into=None, adopt_error=str(refusal))
    return True


@transaction.atomic
def _adopt(post_id: int) -> None:
    site_id = SitePost.objects.filter(pk=post_id).values_list("site", flat=True).first()
    place = next(Page.places(site_id)) if site_id else 0
    row = SitePost.objects.filter(pk=post_id).first()  # Again, now that the site is locked.
    if not (row and row.adopt_into and row.adopt_by):
        return
    actor, pipeline, post = Actor.of(row.adopt_by), row.adopt_into, inventory.post_of(row)
    actor.require(Ability.MANAGE)
    if post.status != PostStatus.PUBLIC:
        raise Refusal("It is no longer public.")
    page = Page(
        site_id=row.site_id,
        pipeline=pipeline,
        place=place,
        key=f"{post.post_type}-{post.remote_id}",
    )
    if Page.objects.filter(site=row.site_id, key=page.key).exists():
        raise Refusal(f"A page has the key {page.key} already.")
    key_field = current(pipeline).definition.key
    source = ({key_field: page.key} if key_field else {}) | {**fields_of(post), "path": post.path}
    [page.source], page.source_digest = pack(source), digest(source)
    page.title, page.origin = (
        page.title_from(source),
        f"{post.post_type} {post.remote_id} of {row.site}",
    )
    page.imported = False
    page.save()
    [job] = save_new([new_job(page, pipeline)], actor, row.adopt_reason)
    take_as_live(Plan.load(job), post)
    with recorded(job, Action.ADOPTED, actor, reason=row.adopt_reason, detail={"url": post.url}):
        job.adopt()
