"""Finds, or makes once, the things that a post names by id."""

from collections.abc import Callable
from html import unescape
from pathlib import PurePosixPath

from jobs.connectors.wordpress import posts
from jobs.connectors.wordpress.client import Client, Json
from jobs.content import images
from jobs.sdk import Document, StepError


def term_id(client: Client, taxonomy: str, name: str, guard: Callable[[], None]) -> int:
    """Return the id of a category or a tag, making it if need be.

    It is looked for first, since an author may use a category but not make one.
    """
    html = posts.as_html(name).replace("&#91;", "[")
    for term in client.many(taxonomy, search=html, per_page=100, _fields="id,name"):
        if unescape(term["name"]).casefold() == name.casefold():
            return int(term["id"])
    guard()
    made = client.post(taxonomy, {"name": html}, tolerated=["term_exists"])
    return int(made["id"] if "id" in made else made["data"]["term_id"])


def author_id(client: Client, name: str) -> int | None:
    for user in client.many(
        "users", search=name, who="authors", per_page=100, _fields="id,name,slug"
    ):
        if name.casefold() in (unescape(user["name"]).casefold(), user["slug"].casefold()):
            return int(user["id"])
    return None


def parent_id(client: Client, path: str) -> int:
    parent, above = 0, posts.slugs_in(path)[:-1]
    for slug in above:
        found = client.many("pages", slug=slug, parent=parent, _fields="id")
        if not found:
            missing = f"/{'/'.join(above)}/"
            message = f"{client.name} has no published page at {missing} to be its parent."
            error = StepError("content_refused", message, field="path")
            error.awaited_path = missing
            raise error
        parent = found[0]["id"]
    return parent


def medium(client: Client, document: Document, path: str, guard: Callable[[], None]) -> Json:
    """Find or upload an image.

    A file's name starts with its digest, so an upload whose reply was lost is found again.
    """
    key = images.digest_in(path)
    for found in client.many(
        "media", search=key, orderby="id", order="asc", _fields="id,source_url"
    ):
        if key in found["source_url"]:
            return found
    guard()
    return client.upload(PurePosixPath(path).name, document.read_image(path))
