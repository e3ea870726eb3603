"""What search engines are told about a page, and what counts as the same text."""

from contextlib import suppress
from urllib.parse import urlsplit

from jobs.content.fields import DUPLICATE, VISIBILITY
from jobs.content.paths import BadPath, clean_path
from jobs.content.style import Style
from jobs.sdk import Connector
from jobs.values import Fields, Value, as_text, digest, is_web_address

DEFAULT_ROBOTS = "index, follow"
FIELDS = ("body", "canonical", "robots", "redirect_to", VISIBILITY, DUPLICATE)


def robots_rules(value: Value) -> str:
    rules = [rule.strip() for rule in as_text(value).lower().split(",") if rule.strip()]
    return ", ".join("noindex, nofollow" if r == "none" else r for r in rules) or DEFAULT_ROBOTS


def robots_asked(robots: Value, noindex: Value) -> str:
    if not robots and as_text(noindex).lower() in ("true", "yes", "1"):
        return robots_rules("noindex")
    return robots_rules(robots or "")


def with_noindex(robots: str) -> str:
    others = [rule for rule in robots.split(", ") if rule not in ("index", "noindex", "all")]
    return robots if "noindex" in robots else ", ".join(["noindex", *others])


def robots_of(fields: Fields, style: Style) -> str:
    robots, least = robots_rules(fields.get("robots")), style["unlisted_under_words"]
    unlisted = any(map(fields.get, (VISIBILITY, DUPLICATE, "redirect_to"))) or (
        least and words_in(fields) < least
    )
    return with_noindex(robots) if unlisted else robots


def words_in(fields: Fields) -> int:
    """Count the words of the body. Markdown's own marks are not words."""
    return sum(any(map(str.isalnum, word)) for word in as_text(fields.get("body")).split())


def canonical_url(value: Value, site: Connector) -> str:
    """Return the whole canonical address.

    It is "" for a page that is its own canonical, wherever it may move.
    """
    canonical = as_text(value).strip()
    if is_web_address(canonical):
        given, own = urlsplit(canonical), urlsplit(site.base_url)
        scheme = own.scheme if given.netloc.lower() == own.netloc.lower() else given.scheme
        host = own.netloc if given.netloc.lower() == own.netloc.lower() else given.netloc.lower()
        canonical = given._replace(scheme=scheme, netloc=host, path=given.path or "/").geturl()
        canonical = (
            canonical.removeprefix(site.base_url)
            if canonical.startswith(f"{site.base_url}/")
            else canonical
        )
    if not canonical.startswith("/"):
        return canonical
    with suppress(BadPath):
        return site.url_for(clean_path(canonical))
    return site.base_url + canonical


def text_key(fields: Fields, site: Connector, path: str, style: Style) -> str:
    """Return a key that is equal for two pages that read the same.

    It is empty for a page that is not to be indexed.
    """
    elsewhere = canonical_url(fields.get("canonical"), site) not in ("", site.url_for(path))
    compared = [as_text(fields.get(name)).split() for name in style["compared"]]
    if elsewhere or "noindex" in robots_of(fields, style) or not any(compared):
        return ""
    return digest(compared)
