"""Finds where HTML is nested too deeply to parse.

An HTML parser looks through all the open elements at each tag, and copies each open link or
emphasis into every later paragraph. So its time and its output can be the square of its input.
"""

import re

DEEPEST = 500
MOST_ATTRIBUTES = 500
MOST_COPIED = 20_000_000  # Characters.

VALUE = r"""=\s*+(?:"[^"]*+"?|'[^']*+'?)"""
# Each ends with the text at the latest, so no stretch is read twice.
TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style|title|textarea)(?=[\s/>]).*?(?:</\1|\Z)"
    rf"|<(/?)([a-z][^\s/>]*+)((?:[^>=]++|{VALUE}|=)*+)>?",
    re.IGNORECASE | re.DOTALL,
)
NEVER_PILE_UP = {
    *("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param"),
    *("source", "track", "wbr", "html", "head", "body", "p", "li", "dd", "dt", "option"),
    *("td", "th", "tr", "thead", "tbody", "tfoot", "colgroup"),
}
COPIED = {
    *("a", "b", "big", "code", "em", "font", "i", "nobr"),
    *("s", "small", "strike", "strong", "tt", "u"),
}
BLOCKS = {
    *("article", "aside", "blockquote", "button", "center", "details", "div", "dl", "figure"),
    *("footer", "header", "main", "nav", "ol", "pre", "section", "table", "ul", "svg"),
    *("h1", "h2", "h3", "h4", "h5", "h6"),
}
"""The end tag of one of these also ends what was left open inside it."""
SHIELD_THOSE_AROUND = {"table", "object", "applet", "marquee", "template", "select"}
DRAWINGS = {"svg", "math"}


def too_deep_at(html: str) -> int | None:
    """Return the place of the first tag that is beyond the limits, or None."""
    if html.count("<") < 10 and len(html) < 2 * MOST_ATTRIBUTES:
        return None
    elements, to_copy, copy_size, copied = list[str](), list[tuple[str, int]](), 0, 0
    for tag in TAG.finditer(html):
        closes, name, rest = tag[2], (tag[3] or "").lower(), tag[4] or ""
        if name in COPIED:
            _follow_copied(to_copy, name, 0 if closes else len(tag[0]))
            copy_size = sum(size for _, size in to_copy)
        elif name:
            copied += copy_size
            _follow(elements, name, closes=bool(closes), is_empty=rest.endswith("/"))
        if len(elements) + len(to_copy) > DEEPEST or copied > MOST_COPIED or _is_crowded(rest):
            return tag.start()
    return None


def within_limits(html: str) -> str:
    """Cut someone else's page off where it could no longer be parsed."""
    return html[: too_deep_at(html)]


def _follow_copied(to_copy: list[tuple[str, int]], name: str, size: int) -> None:
    """Note a tag that only its own end tag ends. That has no size. A link also ends the last."""
    names = [each for each, _ in to_copy]
    if name in names and (name == "a" or not size):
        del to_copy[-1 - names[::-1].index(name)]
    if size:
        to_copy.append((name, size))


def _follow(elements: list[str], name: str, *, closes: bool, is_empty: bool) -> None:
    if name in NEVER_PILE_UP:
        return
    if not closes:
        if not (is_empty and (name in DRAWINGS or not DRAWINGS.isdisjoint(elements))):
            elements.append(name)
    elif name in elements:
        at = len(elements) - 1 - elements[::-1].index(name)
        inside = elements[at + 1 :]
        if not inside or (name in BLOCKS and SHIELD_THOSE_AROUND.isdisjoint(inside)):
            del elements[at:]


def _is_crowded(attributes: str) -> bool:
    if len(attributes) < 2 * MOST_ATTRIBUTES:
        return False
    return len(re.sub(f"{VALUE}|/", " ", attributes).split()) > MOST_ATTRIBUTES
