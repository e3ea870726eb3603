"""Converts between our content and WordPress's posts. Nothing here makes a request."""

import re
from collections.abc import Collection
from html import escape, unescape
from typing import Any
from urllib.parse import quote, unquote, urlsplit
from uuid import UUID

from jobs.connectors.wordpress.client import Json
from jobs.connectors.wordpress.stamps import Stamp
from jobs.content import dates, shortcodes
from jobs.content.markdown import text_in
from jobs.content.passages import TAG
from jobs.content.paths import slug
from jobs.sdk import Document, Post, PostStatus
from jobs.values import as_text, digest, is_web_address

CORE_TYPES = ("post", "page")
EVERY_STATUS = "any,trash"
LONGEST_SLUG = 190  # WordPress cuts at 200, and needs room for a suffix.
KEPT_FOR_WORDPRESS = re.compile(r"\d+|feed|rss2?|rdf|atom|embed")
# A comment, since WordPress drops meta that no plugin has registered, and can search content.
MARKER = re.compile(r"<!-- mendery:([0-9a-f]{32}) -->")
# Each part of our content, and the values of a post that sending it changes.
PARTS = {
    "title": ("title",),
    "description": ("excerpt",),
    "html": ("content",),
    "path": ("slug", "parent"),
    "date": ("date_gmt",),
    "author": ("author",),
    "categories": ("categories",),
    "tags": ("tags",),
    "image": ("featured_media",),
    "shortcodes": ("content",),
    "withdrawn": ("status", "date_gmt"),
}
STAMPED = list(dict.fromkeys(name for names in PARTS.values() for name in names))
NAMED = {name: part for part, names in reversed(PARTS.items()) for name in names}
NAMED |= {"excerpt": "excerpt", "status": "status"}
"""From each of a post's values to its name in `Post.changed`."""
ALONE_ON_A_LINE = re.compile(r"(^|<p>)(\s*https?):", re.MULTILINE | re.IGNORECASE)
BLOCK = "p|div|h[1-6]|[ou]l|li|d[ltd]|blockquote|t(?:able|head|body|foot|[rhd])|hr|pre|aside"
BLOCK += "|section|figure|figcaption|details|summary"
# The first group is what stays: preformatted text, a blank line, and a line end beside a block.
LINE_END = re.compile(
    rf"(<pre\b.*?</pre>|\n\s*\n|</?(?:{BLOCK})\b[^>]*>\n|\n(?=</?(?:{BLOCK})\b|\Z))|\n", re.DOTALL
)
CODE = re.compile(r"(<(?:pre|code|kbd|samp)\b.*?</(?:pre|code|kbd|samp)>)", re.DOTALL)
MIDNIGHT = "T00:00:00"
WILL_SHOW = ("publish", "future")
STATUSES = {"publish": PostStatus.PUBLIC, "trash": PostStatus.TRASHED}


def fit_slug(text: str, *, keeps_letters: bool = False) -> str:
    parts = text.removesuffix(".html").split("_")
    fitted = "_".join(slug(part, keeps_letters=keeps_letters) for part in parts)[:LONGEST_SLUG]
    while len(quote(fitted)) > LONGEST_SLUG:  # It is stored percent-encoded.
        fitted = fitted[:-1]
    fitted = fitted.strip("-") or "page"
    return f"{fitted}-2" if KEPT_FOR_WORDPRESS.fullmatch(fitted) else fitted


def slugs_in(path: str) -> list[str]:
    return [part for part in path.split("/") if part]


def slug_of(post: Json) -> str:
    return unquote(post["slug"])


def marker_key(page_id: str) -> str:
    return f"mendery:{UUID(page_id).hex}"


def stamp_of(post: Json) -> str:
    """Return a digest of each of a post's values.

    WordPress has no ETag, and `modified` misses a second's edits.
    """
    dated = post if post["status"] == "publish" else post | {"date_gmt": ""}  # A draft's drifts.
    values = (raw(dated.get(name)) for name in STAMPED)
    return " ".join(digest(sorted(v) if isinstance(v, list) else v)[:10] for v in values)


def changed_since(stamp: str, post: Json) -> set[str]:
    """Return the post's values that are not as they were at a stamp."""
    then = dict(zip(STAMPED, Stamp.parse(stamp).core.split(), strict=False))
    now = zip(STAMPED, stamp_of(post).split(), strict=True)
    return {name for name, value in now if then.get(name) != value}


def date_values(date: str) -> Json:
    """Return a date as WordPress takes it. A day with no time begins in the site's own zone."""
    return {"date" if MIDNIGHT in date else "date_gmt": date[:19]}


def parts_to_send(document: Document, *, exists: bool) -> set[str]:
    """Return the parts that differ from our last write, so that an adopted post keeps the rest."""
    content, confirmed = document.content, document.confirmed
    if confirmed:
        return {
            part for part in PARTS if getattr(content, part) != getattr(confirmed.content, part)
        }
    return {part for part in PARTS if exists or getattr(content, part)}


def as_html(text: str) -> str:
    """Escape plain text, since titles and excerpts are HTML to WordPress."""
    return inert(escape(text, quote=False))


def inert(html: str) -> str:
    """Escape square brackets and bare URLs.

    WordPress runs shortcodes, even inside code, and makes an embed of a bare URL.
    """
    return ALONE_ON_A_LINE.sub(r"\1\2&#58;", html.replace("[", "&#91;"))


def body_of(document: Document, html: str) -> str:
    """Return a post's text. WordPress would make a <br> of each line end inside a paragraph."""
    unwrapped = LINE_END.sub(lambda found: found[1] or " ", html)
    text = _with_shortcodes(unwrapped, document.content.shortcodes)
    return f"{text}<!-- {marker_key(document.page_id)} -->"


def _with_shortcodes(html: str, names: Collection[str]) -> str:
    """Make HTML inert, but for these shortcodes where they stand outside tags and code."""
    if not names:
        return inert(html)
    skipped = CODE.sub(lambda code: " " * len(code[0]), html)
    skipped = TAG.sub(lambda tag: " " * len(tag[0]), skipped)
    starts = {found.start() for found in shortcodes.pattern_for(names).finditer(skipped)}
    opening = "\0"  # It is in no sanitised text.
    marked = "".join(opening if at in starts else each for at, each in enumerate(html))
    return inert(marked).replace(opening, "[")


def is_result_of(post: Json, document: Document) -> bool:
    """Say whether the post is what writing this document would have left, and no more."""
    content, sent = document.content, parts_to_send(document, exists=True)
    changed = {name for part in sent for name in PARTS[part]}
    texts = {
        "title": (content.title, unescape(raw(post.get("title")))),
        "description": (content.description, unescape(raw(post.get("excerpt")))),
        "html": (text_in(content.html), text_in(raw(post.get("content")))),
    }
    compared = (texts[part] for part in sent & set(texts) if PARTS[part][0] in post)
    same_text = all(ours.split() == there.split() for ours, there in compared)
    return same_text and changed_since(document.remote_stamp, post) <= changed


def as_post(post: Json, base_url: str) -> Post:
    html, link = raw(post.get("content")), as_text(post.get("link"))
    marker = MARKER.search(html)
    # A post's place among its neighbours is its slug, whatever its URL looks like.
    path = f"/{slug_of(post)}/" if post["slug"] else ""
    if post.get("parent") and not urlsplit(link).query:
        path = unquote(link.removeprefix(base_url)).rstrip("/") + "/"
    if path and post["type"] not in CORE_TYPES:  # Its own prefix may not be the type's name.
        path = "/".join(["", post["type"], *(slugs_in(path)[1:] or slugs_in(path)), ""])
    local = as_text(post.get("date"))
    return Post(
        remote_id=str(post["id"]),
        status=STATUSES.get(post["status"], PostStatus.HIDDEN),
        path=path,
        url=link if is_web_address(link) else "",
        title=text_in(raw(post.get("title"))),
        description=text_in(raw(post.get("excerpt"))),
        html=MARKER.sub("", html),
        date=dates.moment_of(local if MIDNIGHT in local else as_text(post.get("date_gmt"))),
        post_type=post["type"],
        stamp=stamp_of(post),
        page_id=str(UUID(marker[1])) if marker else "",
    )


def raw(value: object) -> Any:
    return value.get("raw", value.get("rendered", "")) if isinstance(value, dict) else value or ""
