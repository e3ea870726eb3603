"""Reads and spells the values of a pipeline's `site_fields`: meta, ACF fields and taxonomies."""

import re
from decimal import Decimal, InvalidOperation

from jobs.connectors.wordpress.client import Json
from jobs.connectors.wordpress.profile import Profile
from jobs.content import details, numbers
from jobs.content.sanitiser import sanitised
from jobs.values import Value, as_text, is_blank

GROUPS = ("meta", "acf")
SENT_BY_MENDERY = (
    *("id", "title", "content", "excerpt", "slug", "parent", "status", "password", "type"),
    *("date", "date_gmt", "author", "featured_media", "categories", "tags", "mendery"),
    *("category", "post_tag"),
)
YES, NO = ("1", "true", "yes", "y"), ("0", "false", "no", "n")
MISSING = object()


class Unfit(ValueError):
    """Raised when a value is not of the kind that the site keeps in a field. It names that kind."""


def fault_in(name: str) -> str:
    group, dot, key = name.partition(".")
    if (dot and group not in GROUPS) or name in GROUPS:
        return "is not meta.NAME, acf.NAME or the name of a taxonomy"
    if name in SENT_BY_MENDERY or key in ("_yoast_wpseo_title", "_yoast_wpseo_metadesc"):
        return "Mendery sends from the page's own field"
    return ""


def held_in(post: Json, name: str, profile: Profile) -> Value:
    """Return a post's value for a site field, or MISSING if the site does not offer it."""
    group, _, key = name.rpartition(".")
    if taxonomy := profile.taxonomy(name):
        return sorted(post[taxonomy.field]) if taxonomy.field in post else MISSING
    return ((post.get(group) or {}) if group else post).get(key, MISSING)


def put(values: Json, name: str, value: Value) -> None:
    group, _, key = name.rpartition(".")
    (values.setdefault(group, {}) if group else values)[key] = value


def spelt(name: str, value: Value, held: Value) -> Value:
    """Give a value the type of the one that the site holds, which it would otherwise refuse."""
    text = as_text(value).strip()
    if is_blank(value):
        return None if "." in name else type(held)()
    if isinstance(held, bool):
        if text.lower() not in (*YES, *NO):
            raise Unfit("yes or no")
        return text.lower() in YES
    if isinstance(held, int | float):
        if not (number := numbers.read(text, ".")):
            raise Unfit("a number")
        return float(number) if "." in number else int(number)
    if isinstance(held, list) and not isinstance(value, list):
        value = details.items_in(value)
    return _harmless(
        text if isinstance(held, str) and not isinstance(value, dict | list) else value
    )


def is_alike(ours: Value, theirs: Value) -> bool:
    """Say whether the site holds our value, in whatever type."""
    one, other = (" ".join(as_text(each).casefold().split()) for each in (ours, theirs))
    if isinstance(theirs, bool):
        return one in (YES if theirs else NO)
    try:
        return one == other or Decimal(one) == Decimal(other)
    except InvalidOperation:
        return isinstance(theirs, list) and details.items_in(ours) == details.items_in(theirs)


def is_empty(held: Value) -> bool:
    return is_blank(held) or not held


def cure_for(name: str, post_type: str, site: str) -> str:
    group, _, key = name.rpartition(".")
    return {
        "meta": f"{site} does not take the meta field {key}. A developer must register it for "
        f"“{post_type}” with show_in_rest, and that type must support custom-fields.",
        "acf": f"{site} does not take the ACF field {key}. Its field group must apply to "
        f"“{post_type}”, and have “Show in REST API” turned on.",
        "": f"{site} has no field or taxonomy {key} for “{post_type}”. A taxonomy must be "
        "registered for that type, with show_in_rest.",
    }[group]


def _harmless(value: Value) -> Value:
    """Take script out of a value that holds tags, since a theme may print it as it is."""
    if isinstance(value, list):
        return [_harmless(item) for item in value]
    if isinstance(value, dict):
        return {key: _harmless(item) for key, item in value.items()}
    return (
        sanitised(value, ())
        if isinstance(value, str) and re.search("<[a-zA-Z/!]", value)
        else value
    )
