"""Our version of a page beside the one that is in its way on the site."""

from dataclasses import replace
from typing import Any

from jobs.content.diffs import difference
from jobs.content.fields import MAX_CHARACTERS
from jobs.content.markdown import text_in, to_html
from jobs.engine.preview import preview
from jobs.planning.plan import Plan
from jobs.sdk import PostStatus
from repair.actions.declaration import Button
from repair.actions.resolve_conflict import Choice, RemoteConflict
from repair.presenters.reader import reader_html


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
    changes = [
        (label, difference(old, new, longest=MAX_CHARACTERS))
        for label, (old, new) in pairs.items()
        if old != new and conflict.own and post.status != PostStatus.DELETED
    ]
    return {
        "conflict": conflict,
        "their_html": reader_html(theirs),
        "our_html": reader_html(ours),
        "their_changes": changes,
        "choices": [_button(choice, conflict) for choice in conflict.choices_for(plan.job)],
    }


def _button(choice: Choice, conflict: RemoteConflict) -> tuple[str, Button]:
    gone = conflict.own and conflict.post.status in (PostStatus.TRASHED, PostStatus.DELETED)
    words = {
        Choice.KEEP: (
            "Leave it removed" if gone else "Keep theirs",
            "Close this job, and write nothing.",
        ),
        Choice.OVERWRITE: (
            ("Publish it again", "It goes live with our content.")
            if gone
            else ("Overwrite theirs", "Their post gets our text, address, categories and tags.")
        ),
        Choice.ADOPT: (
            "Adopt theirs",
            "Their text becomes this page's, and their post stays as it is.",
        ),
    }
    return f"resolve:{choice}", Button(*words[choice])
