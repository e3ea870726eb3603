"""What search engines are told about a page, and what counts as the same text."""

from jobs.sdk import Connector
from jobs.values import Fields, Value, as_text, digest

DEFAULT_ROBOTS = "index, follow"


def robots_rules(value: Value) -> str:
    rules = [rule.strip() for rule in as_text(value).lower().split(",") if rule.strip()]
    return ", ".join("noindex, nofollow" if r == "none" else r for r in rules) or DEFAULT_ROBOTS


def canonical_url(value: Value, site: Connector) -> str:
    """The whole address; or "" for a page that is its own canonical, wherever it may move."""
    canonical = as_text(value).strip()
    return site.base_url + canonical if canonical.startswith("/") else canonical


def text_key(fields: Fields, site: Connector, path: str) -> str:
    """Equal for two pages that read the same. Empty for a page that asks not to be indexed."""
    elsewhere = canonical_url(fields.get("canonical"), site) not in ("", site.url_for(path))
    if elsewhere or "noindex" in robots_rules(fields.get("robots")):
        return ""
    return digest([as_text(fields.get(name)).split() for name in ("title", "body")])
