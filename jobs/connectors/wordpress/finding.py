"""Finds a page's post, and tells whether anyone else has changed it."""

from jobs.connectors.wordpress import posts
from jobs.connectors.wordpress.client import Client, Json
from jobs.connectors.wordpress.options import WordPressOptions
from jobs.sdk import Document, Post, PostStatus, Receipt
from jobs.values import as_text, is_web_address


def find(client: Client, options: WordPressOptions, document: Document) -> Json | None:
    """Find the document's post by the id that we stored, or else by the marker in its text."""
    wanted = posts.ROUTES[options.type_of(document.content.post_type)]
    if document.remote_id:
        for route in sorted(posts.ROUTES.values(), key=lambda route: route != wanted):
            address = f"{route}/{document.remote_id}"
            if post := client.one(address, missing=["rest_post_invalid_id"], context="edit"):
                return post
        return None
    key = posts.marker_key(document.page_id)
    query = {"status": posts.EVERY_STATUS, "context": "edit", "orderby": "id", "order": "asc"}
    found = client.many(wanted, search=key, **query)
    return next((post for post in found if key in post["content"]["raw"]), None)


def changed_by_others(post: Json | None, document: Document, base_url: str) -> Post | None:
    """Return the post as someone else has left it, or None if it is as we did."""
    if post is None:
        return Post(document.remote_id, PostStatus.DELETED) if document.remote_id else None
    never_confirmed = not document.remote_id and post["status"] == "draft"
    if never_confirmed or posts.stamp_of(post) == document.remote_stamp:
        return None
    return posts.as_post(post, base_url)


def receipt_for(post: Json) -> Receipt:
    link = as_text(post.get("link"))
    return Receipt(link if is_web_address(link) else "", str(post["id"]), posts.stamp_of(post))
