"""Which HTML may reach a site. Whatever could run, or take input from a reader, may not."""

import re
from collections.abc import Collection
from functools import lru_cache, partial
from urllib.parse import urlsplit

import nh3
from selectolax.lexbor import LexborHTMLParser

from jobs.values import is_web_address

TAGS = nh3.ALLOWED_TAGS | {
    *("address", "section", "tfoot", "big", "font", "meter", "progress", "input"),
    *("picture", "source", "track", "video", "audio", "iframe"),
}
WITH_THEIR_CONTENT = {
    *("script", "style", "noscript", "noembed", "noframes", "template", "title"),
    *("svg", "math", "select", "textarea"),
}
"""Of any other element that is taken out, the text stays."""
PLAYER = {"src", "controls", "loop", "muted", "autoplay", "preload"}
SIZE, GAUGE = {"width", "height"}, {"value", "max"}
MORE_ATTRIBUTES = {
    "*": {"id", "class", "lang", "dir", "title", "style", "align", "hidden", "role", "translate"}
    | {"itemscope", "itemtype", "itemprop"},
    "a": {"name", "rel", "target", "download", "type"},
    "area": {"href", "alt", "shape", "coords", "rel", "target"},
    "map": {"name"},
    "img": {"srcset", "sizes", "loading", "decoding", "fetchpriority", "usemap"},
    "source": {"src", "srcset", "sizes", "media", "type", *SIZE},
    "track": {"src", "kind", "srclang", "label", "default"},
    "video": {"poster", "playsinline", *PLAYER, *SIZE},
    "audio": PLAYER,
    "iframe": {"src", "allow", "allowfullscreen", "frameborder", "loading", "sandbox", *SIZE}
    | {"referrerpolicy"},
    "details": {"open", "name"},
    "ol": {"type", "reversed"},
    "li": {"value"},
    "time": {"datetime"},
    "data": {"value"},
    "meter": {"min", "low", "high", "optimum", *GAUGE},
    "progress": GAUGE,
    "font": {"color", "size"},
    "table": {"border", "cellpadding", "cellspacing", "width"},
    **{cell: {"valign", *SIZE} for cell in ("td", "th", "col")},
    "input": {"checked"},
}
ATTRIBUTES = {
    tag: nh3.ALLOWED_ATTRIBUTES.get(tag, set()) | MORE_ATTRIBUTES.get(tag, set())
    for tag in ("*", *TAGS)
}
SIDES = ("", "-top", "-right", "-bottom", "-left")
# None of these loads anything, or lays an element over the rest of the site.
STYLES = {
    *("color", "background", "background-color"),
    *("display", "visibility", "float", "clear", "list-style-type"),
    *("text-align", "text-decoration", "text-indent", "text-transform", "vertical-align"),
    *("font-size", "font-style", "font-weight", "font-family", "line-height", "white-space"),
    *("width", "height", "max-width", "max-height", "min-width", "aspect-ratio", "object-fit"),
    *("border-radius", "border-collapse", "border-color", "border-style", "border-width"),
    *(box + side for box in ("margin", "padding", "border") for side in SIDES),
}
SCHEMES = {
    *("http", "https", "ftp", "mailto", "tel", "sms", "geo", "webcal"),
    *("irc", "ircs", "xmpp", "matrix", "magnet", "whatsapp", "skype"),
}
ADDRESSES = {"href", "src", "poster", "cite"}
SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):", re.IGNORECASE)
EMBEDDED_IMAGE = re.compile(r"data:image/(png|jpeg|gif|webp|avif)[;,]", re.IGNORECASE)
OUR_CLASSES = {"related-pages", "fixed-passage"}
"""Rendering knows its own additions by these."""
UNCLEAR_TO_NH3 = re.compile("<(iframe|input)", re.IGNORECASE)


def sanitised(html: str, frames: Collection[str] = ()) -> str:
    """Return the HTML that may stay. `frames` are the hosts whose frames do."""
    if UNCLEAR_TO_NH3.search(html):
        html = _without_frames_and_inputs(html, frames)
    return _cleaner(tuple(frames)).clean(html)


def keeps_element(tag: str, attributes: dict[str, str | None], frames: Collection[str]) -> bool:
    if tag == "input":  # The box of a task list.
        return attributes.get("type") == "checkbox" and "disabled" in attributes
    return _is_allowed(attributes.get("src") or "", frames) if tag == "iframe" else tag in TAGS


def keeps_attribute(tag: str, name: str, value: str) -> bool:
    known = name in ATTRIBUTES["*"] or name in ATTRIBUTES.get(tag, ()) or name.startswith("aria-")
    if name == "style" and re.search(
        r"(url|src|image|image-set|expression)\(|\\", value, re.IGNORECASE
    ):
        return False
    if name in ADDRESSES and (scheme := scheme_of(value)) and scheme not in SCHEMES:
        return (tag, name) == ("img", "src") and bool(EMBEDDED_IMAGE.match(value))
    return known or (tag == "input" and name in ("type", "disabled"))


def scheme_of(address: str) -> str:
    found = SCHEME.match(re.sub(r"[\x00-\x20]", "", address))
    return found[1].lower() if found else ""


def host_of(address: str) -> str:
    """Return the host of a whole address, or of one that leaves only the scheme to its page."""
    whole = f"https:{address}" if address.startswith("//") else address
    return (urlsplit(whole).hostname or "") if is_web_address(whole) and "\\" not in whole else ""


def _is_allowed(address: str, frames: Collection[str]) -> bool:
    host = host_of(address.strip())
    return any(host == each or host.endswith(f".{each}") for each in frames)


def _without_frames_and_inputs(html: str, frames: Collection[str]) -> str:
    """Take out the elements that stay or go by their attributes, which nh3 cannot decide on."""
    body = LexborHTMLParser(f"<body>{html}").body
    assert body
    for node in body.css("iframe, input"):
        if not keeps_element(node.tag or "", node.attributes, frames):
            node.decompose()
            continue
        for child in list(node.iter(include_text=True)):
            child.decompose()
    return body.inner_html or ""


@lru_cache(maxsize=32)
def _cleaner(frames: tuple[str, ...]) -> nh3.Cleaner:
    return nh3.Cleaner(
        tags=TAGS,
        clean_content_tags=WITH_THEIR_CONTENT,
        attributes=ATTRIBUTES,
        attribute_filter=partial(_value_of, frames),
        generic_attribute_prefixes={"aria-"},
        set_tag_attribute_values={"input": {"disabled": ""}},
        tag_attribute_values={"input": {"type": {"checkbox"}}},
        filter_style_properties=STYLES,
        url_schemes=SCHEMES | {"data"},
        link_rel=None,
    )


def _value_of(frames: tuple[str, ...], tag: str, name: str, value: str) -> str | None:
    if name == "class":
        return " ".join(each for each in value.split() if each not in OUR_CLASSES) or None
    if (tag, name) == ("iframe", "src") and not _is_allowed(value, frames):
        return None
    return value if keeps_attribute(tag, name, value) else None
