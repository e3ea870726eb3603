"""Finds a page's post."""

from jobs.connectors.wordpress import posts
from jobs.connectors.wordpress.client import Client, Json
from jobs.connectors.wordpress.profile import Profile
from jobs.sdk import Document


def find(client: Client, profile: Profile, post_type: str, document: Document) -> Json | None:
    """Find the document's post by the id that we stored, or else by the marker in its text."""
    if document.remote_id:
        for name in sorted(profile.types, key=lambda name: name != post_type):
            address = f"{profile.types[name].route}/{document.remote_id}"
            missing = ["rest_post_invalid_id", *([] if name == post_type else ["rest_no_route"])]
            if post := client.one(address, missing=missing, context="edit"):
                return post
    if document.remote_id or post_type not in profile.types:
        return None
    key = posts.marker_key(document.page_id)
    query = {"status": posts.EVERY_STATUS, "context": "edit", "orderby": "id", "order": "asc"}
    found = client.many(profile.types[post_type].route, search=key, **query)
    return next((post for post in found if key in posts.raw(post.get("content"))), None)
