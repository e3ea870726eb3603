"""Makes a page of a post that a site already holds. Nothing is written to the site."""

from dataclasses import replace
from typing import Any

from jobs.accounts.actors import Actor
from jobs.content.checks import SEO_VARIABLE, waiver
from jobs.content.fields import PASSAGES
from jobs.content.indexing import DEFAULT_ROBOTS, robots_rules
from jobs.content.losses import losses_in
from jobs.content.paths import BadPath, clean_path
from jobs.content.rendering import without_additions
from jobs.engine import work
from jobs.engine.opening import new_job, save_new
from jobs.engine.preview import preview
from jobs.engine.transitions import recorded, store
from jobs.errors import Refusal
from jobs.models import Action, Measurement, Page, Pipeline, SitePost
from jobs.models.blob import pack
from jobs.pipelines.bound import current
from jobs.pipelines.schema import PipelineDefinition
from jobs.planning.plan import Plan
from jobs.publishing import inventory, reservations, revisions
from jobs.publishing.schedule import pipeline_for_posts
from jobs.publishing.writes import Write
from jobs.sdk import Content, Post, PostStatus, Receipt
from jobs.sdk.documents import SEO_FIELDS
from jobs.values import Fields, Value, as_text, digest, stored_as

TEXTS = {"title": "title", "description": "excerpt", "body": "html"}
"""From each text of ours to its name in `Post.changed`."""
NO_PIPELINE = "A post can have a job only if its site has a pipeline that writes no text."


def adopt(actor: Actor, seen: SitePost, pipeline: Pipeline, reason: str) -> Page | None:
    """Make a page of a post.

    Call it in a transaction. Return None if the post has left the inventory since it was seen.
    """
    place = next(Page.places(seen.site_id))
    row = SitePost.objects.filter(pk=seen.pk).first()  # Again, now that the site is locked.
    if row is None:
        return None
    post = inventory.post_of(row)
    if post.status != PostStatus.PUBLIC:
        raise Refusal("It is no longer public.")
    page = Page(site_id=row.site_id, pipeline=pipeline, place=place, imported=False)
    page.key = f"{post.post_type}-{post.remote_id}"
    if Page.objects.filter(site=row.site_id, key=page.key).exists():
        raise Refusal(f"A page has the key {page.key} already.")
    definition = current(pipeline).definition
    source = {**fields_of(post), **extras_of(post, definition), "path": post.path}
    source |= {definition.key: page.key} if definition.key else {}
    [page.source], page.source_digest = pack(source), digest(source)
    page.title = page.title_from(source)
    page.origin = f"{post.post_type} {post.remote_id} of {row.site}"
    measured = Measurement.objects.filter(site=row.site_id, url=row.url, page=None)
    page.impressions = measured.order_by("until").values_list("impressions", flat=True).last() or 0
    page.save()
    measured.update(page=page)
    [job] = save_new([new_job(page, pipeline)], actor, reason)
    take_as_live(Plan.load(job), post)
    with recorded(job, Action.ADOPTED, actor, reason=reason, detail={"url": post.url}):
        job.adopt()
    return page


def adopt_for_a_job(actor: Actor, post: SitePost) -> Page | None:
    """Adopt a post that is to have a job, since a job needs a page."""
    if pipeline := pipeline_for_posts(post.site_id):
        return adopt(actor, post, pipeline, "It needs a job.")
    raise Refusal(NO_PIPELINE)


def fields_of(post: Post) -> Fields:
    given = {
        "title": post.title,
        "description": post.description,
        "body": without_additions(post.html),
    }
    fields: Fields = stored_as(given | {"date": post.date, "post_type": post.post_type}, "The post")
    return fields


def extras_of(post: Post, definition: PipelineDefinition) -> Fields:
    """Return a post's SEO values and site fields under our names, if the pipeline sends them.

    One that holds an SEO plugin's variables is no text of ours, and so stays the site's own.
    """
    seo = {n: as_text(post.fields[n]) for n in SEO_FIELDS if n in post.fields and definition.seo}
    given: dict[str, Value] = {n: "" if SEO_VARIABLE.search(t) else t for n, t in seo.items()}
    if not given.get("description"):
        given.pop("description", None)
    if "robots" in given:
        given["robots"] = robots_rules(given["robots"])
    own = {name: key for key, name in definition.site_fields.items() if key in post.fields}
    fields: Fields = stored_as(given | {n: post.fields[key] for n, key in own.items()}, "The post")
    return fields


def changes_of(post: Post, definition: PipelineDefinition) -> Fields:
    """Return what others have changed on a page's post. If that is not known, return all it has."""
    texts = {name: fields_of(post)[name] for name, part in TEXTS.items() if has_changed(post, part)}
    changed = {name: value for name, value in post.fields.items() if has_changed(post, name)}
    return {**texts, **extras_of(replace(post, fields=changed), definition)}


def has_changed(post: Post, part: str) -> bool:
    """Say whether a part is theirs. The texts go together, as the version that a person saw."""
    together = TEXTS.values() if part in TEXTS.values() else [part]
    return not post.changed or any(each in post.changed for each in together)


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
    if blockers := reservations.reserve(page, reservations.ReservationRequest(path)):
        raise Refusal(f"“{blockers[0].page.title}” wants its URL. Decide on that page's job.")
    content = _as_held(
        page, post, plan.content_of(result.fields | {"path": path, PASSAGES: ["", ""]})
    )
    fields, theirs = result.fields, None
    if (live := revisions.live_revision(page)) and post.changed:
        theirs = changes_of(post, plan.pipeline.definition)
        fields = {**revisions.fields_of(live), **{name: fields.get(name, "") for name in theirs}}
        content = _with_the_rest_as_sent(content, revisions.content_of(live), post)
    revision = revisions.revision_for(page, content, text_key="")
    revisions.keep(page, job, revision, content, fields)
    work.mark_sent(job, revision.number, only=theirs)
    # Its shortcodes and embeds work there, and its text is not sent unless someone changes it.
    body = as_text(result.fields.get("body"))
    if any(loss.is_missed for loss in losses_in(body, ())):
        job.waivers = [*job.waivers, waiver("unsupported_markup", "body", body)]
        store(job)
    receipt = Receipt(post.url, post.remote_id, post.stamp)
    Write.of(page, revision, plan.pipeline.site, job).confirm(page, receipt)


def _as_held(page: Page, post: Post, ours: Content) -> Content:
    """Return what the post holds: their text, and beside it only what we have sent before.

    The rest is still to be sent.
    """
    beside: dict[str, Any] = {"date": post.date, "author": "", "image": ""}
    beside |= {"categories": [], "tags": [], "aliases": [], "image_alt": "", "site_fields": {}}
    if live := revisions.live_revision(page):
        beside = {name: getattr(revisions.content_of(live), name) for name in beside}
    beside["links"] = []  # Nobody asked for its text to be written, so none is to be mended.
    beside["site_fields"] |= {k: v for k, v in ours.site_fields.items() if k in post.fields}
    seo = post.fields if ours.seo_fields else {}
    beside["canonical"] = ours.canonical if seo.get("canonical") else ours.url
    beside["robots"] = ours.robots if seo.get("robots") else DEFAULT_ROBOTS
    return replace(ours, redirect_to="", **beside)


def _with_the_rest_as_sent(held: Content, sent: Content, post: Post) -> Content:
    """Put back what nobody has changed there, so that our own changes to it are still sent."""
    parts: dict[tuple[str, ...], list[str]] = {
        ("title",): ["title"],
        ("excerpt", "description"): ["description"],
        ("html",): ["html", "images", "links", "shortcodes"],
        ("seo_title",): ["seo_title"],
        **{(name,): [name] for name in ("canonical", "robots") if post.fields.get(name)},
    }
    same = (own for names, own in parts.items() if not any(has_changed(post, n) for n in names))
    kept = {part: getattr(sent, part) for own in same for part in own}
    theirs = {name: value for name, value in held.site_fields.items() if has_changed(post, name)}
    return replace(held, site_fields={**sent.site_fields, **theirs}, **kept)


def check_is_free(page: Page, post: Post) -> None:
    others = Page.objects.filter(site=page.site_id, remote_id=post.remote_id).exclude(pk=page.pk)
    if owner := others.first():
        raise Refusal(f"That post belongs to the page “{owner.title}”.")
