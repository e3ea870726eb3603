"""Between our content and WordPress's posts. Nothing here makes a request."""

import re
from html import escape, unescape
from typing import Any
from urllib.parse import unquote, urlsplit
from uuid import UUID

from jobs.connectors.wordpress.client import Json
from jobs.content import dates
from jobs.content.markdown import text_in
from jobs.content.paths import is_web_address, slug
from jobs.sdk import Content, Document, Post, PostStatus
from jobs.values import as_text, digest

ROUTES = {"post": "posts", "page": "pages"}
EVERY_STATUS = "any,trash"
LONGEST_SLUG = 190  # WordPress cuts at 200, and needs room for a suffix.
KEPT_FOR_WORDPRESS = re.compile(r"\d+|feed|rss2?|rdf|atom|embed")
# A comment, since WordPress drops meta that no plugin has registered, and can search content.
MARKER = re.compile(r"<!-- mendery:([0-9a-f]{32}) -->")
STAMPED = (
    *("title", "content", "excerpt", "slug", "status"),
    *("author", "parent", "categories", "tags", "featured_media"),
)
STATUSES = {"publish": PostStatus.PUBLIC, "trash": PostStatus.TRASHED}


def fit_slug(text: str) -> str:
    words = (slug(part) for part in text.removesuffix(".html").split("_"))
    fitted = "_".join(words)[:LONGEST_SLUG].strip("-") or "page"
    return f"{fitted}-2" if KEPT_FOR_WORDPRESS.fullmatch(fitted) else fitted


def slugs_in(path: str) -> list[str]:
    return [part for part in path.split("/") if part]


def slug_of(post: Json) -> str:
    return unquote(post["slug"])


def marker_key(page_id: str) -> str:
    return f"mendery:{UUID(page_id).hex}"


def stamp_of(post: Json) -> str:
    """WordPress has no ETag, and its `modified` misses an edit within the same second."""
    values = [_raw(post.get(name)) for name in STAMPED]
    sorted_terms = [sorted(value) if isinstance(value, list) else value for value in values]
    return digest([sorted_terms, post["status"] == "publish" and post["date_gmt"]])[:32]


def as_html(text: str) -> str:
    """Titles and excerpts are HTML to WordPress."""
    return inert(escape(text, quote=False))


def inert(html: str) -> str:
    """WordPress runs shortcodes, even inside code."""
    return html.replace("[", "&#91;")


def body_of(document: Document, html: str) -> str:
    return f"{inert(html)}<!-- {marker_key(document.page_id)} -->"


def shows(post: Json, content: Content, before: Content | None) -> bool:
    """Whether the post has what a write of `content` would have changed, in its text."""
    ours = {
        "title": (content.title, before and before.title, unescape(_raw(post["title"]))),
        "text": (
            text_in(content.html),
            before and text_in(before.html),
            text_in(_raw(post["content"])),
        ),
    }
    return all(new == old or new.split() == there.split() for new, old, there in ours.values())


def as_post(post: Json, base_url: str) -> Post:
    html, link = _raw(post["content"]), as_text(post.get("link"))
    marker = MARKER.search(html)
    # A post's place among its neighbours is its slug, whatever its URL looks like.
    path = f"/{slug_of(post)}/" if post["slug"] else ""
    if post.get("parent") and not urlsplit(link).query:
        path = unquote(link.removeprefix(base_url)).rstrip("/") + "/"
    return Post(
        remote_id=str(post["id"]),
        status=STATUSES.get(post["status"], PostStatus.HIDDEN),
        path=path,
        url=link if is_web_address(link) else "",
        title=text_in(_raw(post["title"])),
        description=text_in(_raw(post.get("excerpt"))),
        html=MARKER.sub("", html),
        date=dates.moment_of(as_text(post.get("date_gmt"))),
        post_type=post["type"],
        stamp=stamp_of(post),
        page_id=str(UUID(marker[1])) if marker else "",
    )


def _raw(value: object) -> Any:
    return value.get("raw", value.get("rendered", "")) if isinstance(value, dict) else value or ""
