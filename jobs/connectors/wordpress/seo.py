"""The four SEO values of a post, by whichever way the site lets them be read and written."""

import re
from html import escape, unescape
from urllib.parse import unquote
from uuid import uuid4

from selectolax.lexbor import LexborHTMLParser

from jobs.connectors.wordpress.client import Client, Json
from jobs.connectors.wordpress.posts import raw
from jobs.content import markup
from jobs.content.markdown import text_in
from jobs.sdk import Content, Shown, http

Values = dict[str, str]

LABELS = {
    "seo_title": "SEO title",
    "description": "meta description",
    "canonical": "canonical URL",
    "robots": "noindex",
}
HIDING = ("canonical", "robots")
OTHER_RULES = ("nofollow", "noarchive", "nosnippet", "noimageindex")
TAGS = {"seo_title": "title", "description": "meta[name=description]"}
YOAST_KEYS = {"seo_title": "_yoast_wpseo_title", "description": "_yoast_wpseo_metadesc"}
RANK_MATH_KEYS = {
    "seo_title": "rank_math_title",
    "description": "rank_math_description",
    "canonical": "rank_math_canonical_url",
    "robots": "rank_math_robots",
}


def wanted_by(content: Content) -> Values:
    """Return the values that a page asks for. It leaves the rest to the site."""
    values = {
        "seo_title": content.seo_title,
        "description": content.description,
        "canonical": "" if content.canonical == content.url else content.canonical,
        "robots": "noindex" if "noindex" in content.robots else "",
    }
    return {name: values[name] for name in content.seo_fields if values[name]}


def plain(name: str, value: str) -> str:
    """Return a value less what SEO plugins change by themselves, for comparing."""
    return " ".join((unquote(value) if name == "canonical" else value).casefold().split())


def in_post(post: Json) -> Values:
    """Return the values that a post's own reply holds. These are the ones that it can be sent."""
    meta = post.get("meta") or {}
    held = {name: meta[key] for name, key in YOAST_KEYS.items() if key in meta}
    held = (post.get("mendery") or {}).get("seo") or held
    return {
        name: str(text) if name == "canonical" else unescape(text) for name, text in held.items()
    }


def for_post(post: Json, values: Values) -> Json:
    """Return what to send with a post, to give it these values."""
    sent = {name: _as_text(name, text) for name, text in values.items()}
    if post.get("mendery"):
        return {"mendery": {"seo": sent}}
    return {"meta": {YOAST_KEYS[name]: text for name, text in sent.items()}}


def send_to_rank_math(client: Client, post: Json, values: Values, *, may_visit: bool) -> None:
    """Send values. Noindex shares its field with other rules, which the live page tells."""
    meta: Json = {RANK_MATH_KEYS[name]: _as_text(name, text) for name, text in values.items()}
    if "robots" in values:
        shown = _visit(client, post) if may_visit else None
        said = (
            markup.text_of_tag(LexborHTMLParser(shown.html), "meta[name=robots]") if shown else ""
        )
        others = [rule for rule in OTHER_RULES if rule in said]
        if others or values["robots"]:
            meta[RANK_MATH_KEYS["robots"]] = [values["robots"] or "index", *others]
    sent = {"objectType": "post", "objectID": post["id"], "meta": meta}
    client.post("/rankmath/v1/updateMeta", sent)


def on_live_page(client: Client, post: Json) -> Values:
    """Return the values that a visitor gets, since Rank Math has no route that reads them."""
    if (shown := _visit(client, post)) is None:
        return {}
    tree = LexborHTMLParser(shown.html)
    held = {name: markup.text_of_tag(tree, selector) for name, selector in TAGS.items()}
    held["robots"] = "noindex" if markup.says_noindex(tree, shown) else ""
    if canonical := markup.text_of_tag(tree, "link[rel=canonical]"):  # Noindex hides it.
        held["canonical"] = "" if canonical == post["link"] else canonical
    return held


def _visit(client: Client, post: Json) -> Shown | None:
    link = str(post.get("link"))
    if post["status"] != "publish" or not link.startswith(f"{client.base_url}/"):
        return None
    past_caches = f"{link}{'&' if '?' in link else '?'}mendery={uuid4().hex}"
    shown = http.visit(
        client.name, past_caches, timeout=client.timeout, public_only=client.public_only
    )
    return shown if shown.status == 200 else None


def is_made_by_rank_math(name: str, value: str, post: Json) -> bool:
    """Say whether a value on the live page is what Rank Math makes when nobody has given one."""
    shown = _words(value)
    if name == "seo_title":
        heading = re.split(r" [-–—|»•·] (?=[^-–—|»•·]*$)", value)[0]
        return _words(text_in(raw(post.get("title")))) in (shown, _words(heading))
    texts = (_words(text_in(raw(post.get(part)))) for part in ("excerpt", "content"))
    return name == "description" and any(text.startswith(shown) for text in texts)


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _as_text(name: str, value: str) -> str:
    """Escape a value, so that no plugin takes a part of it for a variable, a tag or an escape."""
    if name == "canonical":
        return value
    return re.sub(
        r"%(?=\S)|[\\\[]", lambda found: f"&#{ord(found[0])};", escape(value, quote=False)
    )
