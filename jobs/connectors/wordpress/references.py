"""Finds, or makes once, the things that a post names by id."""

import re
from collections.abc import Callable
from contextlib import suppress
from html import unescape
from pathlib import PurePosixPath

from jobs.connectors.wordpress import posts
from jobs.connectors.wordpress.client import Client, Json
from jobs.connectors.wordpress.profile import PostType, Taxonomy
from jobs.content import images
from jobs.sdk import Document, StepError

Guard = Callable[[], None]
LEVEL = re.compile(r"\s+>\s+|(?<=\w)>(?=\w)")


def levels_of(name: str) -> list[str]:
    """Return the names in a nested term such as "Kitchen > Spoons", from the top down."""
    return LEVEL.split(name)


def term_id(client: Client, taxonomy: Taxonomy, name: str, guard: Guard) -> int:
    levels, term = levels_of(name) if taxonomy.nests else [name], 0
    for level in levels:
        term = _term_id(client, taxonomy.route, level, term if levels[1:] else None, guard)
    return term


def _term_id(client: Client, route: str, name: str, parent: int | None, guard: Guard) -> int:
    """Return the id of a term, making it if need be. With no parent, one at any level will do.

    It is looked for first, since an author may use a category but not make one.
    """
    html, under = (
        posts.as_html(name).replace("&#91;", "["),
        {} if parent is None else {"parent": parent},
    )
    found = client.many(route, search=html, per_page=100, _fields="id,name,parent", **under)
    for term in sorted(found, key=lambda term: term.get("parent", 0)):
        if unescape(term["name"]).casefold() == name.casefold():
            return int(term["id"])
    guard()
    made = client.post(route, {"name": html, **under}, tolerated=["term_exists"])
    return int(made["id"] if "id" in made else made["data"]["term_id"])


def author_id(client: Client, name: str) -> int | None:
    for user in client.many(
        "users", search=name, who="authors", per_page=100, _fields="id,name,slug"
    ):
        if name.casefold() in (unescape(user["name"]).casefold(), user["slug"].casefold()):
            return int(user["id"])
    return None


def parent_id(client: Client, post_type: str, kind: PostType, path: str) -> int:
    slugs, parent = posts.slugs_in(path)[:-1], 0
    above = slugs if post_type in posts.CORE_TYPES else slugs[1:]
    if above and not kind.nests:
        message = f"On {client.name}, a “{post_type}” cannot have a parent."
        raise StepError("content_refused", message, field="parent")
    for slug in above:
        found = client.many(kind.route, slug=slug, parent=parent, _fields="id")
        if not found:
            missing = f"/{'/'.join(slugs)}/"
            message = f"{client.name} has no published page at {missing} to be its parent."
            error = StepError("content_refused", message, field="path")
            error.awaited_path = missing
            raise error
        parent = found[0]["id"]
    return parent


def medium(client: Client, document: Document, path: str, guard: Guard) -> Json:
    """Find or upload an image.

    A file's name starts with its digest, so an upload whose reply was lost is found again. Of two
    that were made at once for two pages, the later is deleted before anything shows it.
    """
    if found := _first_copy(client, path):
        return found
    guard()
    made = client.upload(PurePosixPath(path).name, document.read_image(path))
    first = _first_copy(client, path) or made
    if first["id"] != made["id"]:
        with suppress(StepError):
            client.delete(f"media/{made['id']}")
    return first


def _first_copy(client: Client, path: str) -> Json | None:
    key, in_order = images.digest_in(path), {"orderby": "id", "order": "asc"}
    found = client.many("media", search=key, _fields="id,source_url,alt_text", **in_order)
    return next((each for each in found if key in each["source_url"]), None)
