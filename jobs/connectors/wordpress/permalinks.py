"""Foretells the address that WordPress will give a post."""

import re
from datetime import datetime
from urllib.parse import quote

from jobs.connectors.wordpress.client import Client
from jobs.values import as_text

UNKNOWN = "…"
MOST_LEVELS = 10


def structure_of(client: Client, route: str) -> str:
    """Work a post type's structure out from its newest post. Only an administrator may read it."""
    for post in client.many(route, status="any", context="edit", per_page=1):
        template = as_text(post.get("permalink_template")).removeprefix(client.base_url)
        template = template.replace("%pagename%", "%postname%")
        if "%postname%" not in template:
            return client.base_url + re.sub(rf"\b{post['id']}\b", "%post_id%", template)
        if post.get("parent"):  # Its template holds the slugs of those above it.
            return _of_a_top_level(client, route)
        for part, tag in zip(
            post["date"][:10].split("-"), ("year", "monthnum", "day"), strict=True
        ):
            template = template.replace(f"/{part}/", f"/%{tag}%/", 1)
        if categories := post.get("categories"):
            template = template.replace(f"/{_path_of(client, min(categories))}/", "/%category%/")
        return client.base_url + re.sub(rf"\b{post['id']}\b", "%post_id%", template)
    return ""


def filled(structure: str, slugs: str, day: datetime, category: str) -> str:
    """Fill a structure in. What only the site can know, such as the post's id, is left as dots."""
    known = {"year": f"{day:%Y}", "monthnum": f"{day:%m}", "day": f"{day:%d}"}
    known |= dict.fromkeys(["postname", "pagename"], quote(slugs)) | {"category": quote(category)}
    return re.sub("%([a-z_]{3,})%", lambda tag: known.get(tag[1], UNKNOWN), structure)


def _of_a_top_level(client: Client, route: str) -> str:
    found = client.many(route, status="any", context="edit", per_page=1, parent=0)
    return as_text(found[0].get("permalink_template")) if found else ""


def _path_of(client: Client, category: int) -> str:
    slugs: list[str] = []
    while category and len(slugs) < MOST_LEVELS:
        term = client.one(f"categories/{category}", missing=["rest_term_invalid"]) or {}
        slugs, category = [term.get("slug", ""), *slugs], term.get("parent", 0)
    return "/".join(slugs)
