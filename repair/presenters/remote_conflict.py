"""Our version of a page beside the one that is in its way on the site."""

from dataclasses import replace
from typing import Any

from jobs.content.diffs import difference
from jobs.content.fields import MAX_CHARACTERS
from jobs.content.markdown import text_in, to_html
from jobs.engine.preview import preview
from jobs.planning.plan import Plan
from jobs.publishing.adoption import has_changed
from jobs.sdk import Content, Post, PostStatus
from jobs.values import as_text
from repair.actions.declaration import Button
from repair.actions.resolve_conflict import Choice, RemoteConflict
from repair.presenters.reader import reader_html

UNSHOWN = {
    "image": "featured image",
    "author": "author",
    "categories": "categories",
    "tags": "tags",
}
"""The parts whose value on the site is only an id."""


def conflict_context(plan: Plan) -> dict[str, Any]:
    conflict = RemoteConflict.of(plan.job)
    if conflict is None:
        return {}
    post, ours = conflict.post, preview(plan).content
    theirs = replace(ours, title=post.title, html=to_html(post.html), images=[])
    pairs = {
        "URL path": (post.path.replace("__trashed", ""), ours.path),
        "Date": (post.date[:10], ours.date[:10] or post.date[:10]),
        "Title": (post.title, ours.title),
        "Description": (post.description, ours.description),
        "Text": (text_in(theirs.html), text_in(ours.html)),
    }
    extras = _extras(post, ours)
    is_ours = conflict.own and post.status != PostStatus.DELETED
    changes = [
        (label, difference(old, new, longest=MAX_CHARACTERS))
        for label, (old, new) in (pairs | extras if is_ours else extras).items()
        if old != new
    ]
    return {
        "conflict": conflict,
        "their_html": reader_html(theirs),
        "our_html": reader_html(ours),
        "their_changes": changes,
        "also_changed": [UNSHOWN.get(n, n) for n in post.changed if _is_unshown(n, post, ours)],
        "choices": [_button(choice, conflict) for choice in conflict.choices_for(plan.job)],
    }


def _is_unshown(name: str, post: Post, ours: Content) -> bool:
    return name in UNSHOWN or (name in ours.site_fields and name not in post.fields)


def _extras(post: Post, ours: Content) -> dict[str, tuple[str, str]]:
    """Pair the SEO values and the site fields that the post holds with what we would send."""
    seo = {
        "seo_title": ("SEO title", ours.seo_title),
        "description": ("Meta description", ours.description),
        "canonical": ("Canonical URL", "" if ours.canonical == ours.url else ours.canonical),
        "robots": ("Robots", "noindex" if "noindex" in ours.robots else ""),
    }
    sent = {name: seo[name] for name in ours.seo_fields}
    sent |= {name: (name, as_text(value)) for name, value in ours.site_fields.items()}
    return {
        label: (as_text(post.fields[name]), value)
        for name, (label, value) in sent.items()
        if name in post.fields
    }


def _button(choice: Choice, conflict: RemoteConflict) -> tuple[str, Button]:
    gone = conflict.own and conflict.post.status in (PostStatus.TRASHED, PostStatus.DELETED)
    takes_text = has_changed(conflict.post, "html")
    words = {
        Choice.KEEP: (
            "Leave it removed" if gone else "Keep theirs",
            "Close this job, and write nothing.",
        ),
        Choice.OVERWRITE: (
            ("Publish it again", "It goes live with our content.")
            if gone
            else ("Overwrite theirs", "Their post gets our text, address, terms and other fields.")
        ),
        Choice.ADOPT: (
            "Adopt theirs",
            "Their text becomes this page's, with any field that they changed."
            if takes_text
            else "What they changed becomes this page's. Our other changes are still sent.",
        ),
    }
    return f"resolve:{choice}", Button(*words[choice])
