"""Checks a whole HTML page against the content that it should show. Each yields sentences."""

import json
import re
from collections import Counter
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser

from jobs.content.markdown import text_in
from jobs.sdk import Content, Shown

# Sites change quotes, dashes and smileys, and so a word here and there.
LEAST_SHARE_OF_WORDS = 0.9


def head_faults(html: str, content: Content) -> Iterator[str]:
    """What search engines and link previews read, each exactly once."""
    tree = LexborHTMLParser(html)
    titles = [node.text().strip() for node in tree.css("head title")]
    if len(titles) != 1 or content.title not in titles[0]:
        yield "The page would not have one <title> with its title in it."
    expected = {
        "meta[name=description]": content.description,
        "meta[name=robots]": content.robots,
        "link[rel=canonical]": content.canonical,
        'meta[property="og:title"]': content.title,
        'meta[property="og:url"]': content.canonical,
    }
    for selector, value in expected.items():
        if value and _in_head(tree, selector) != [value]:
            yield f"The page's head would not have one {selector} with the right value."
    blocks = [node.text() for node in tree.css('script[type="application/ld+json"]')]
    if not blocks or not all(map(_is_structured_data, blocks)):
        yield "The page's JSON-LD would be missing or invalid."
    if content.html not in html:
        yield "The page would not hold its text."


def live_faults(shown: Shown, content: Content, url: str, text_html: str) -> Iterator[str]:
    if shown.status != 200:
        where = f", and leads to {shown.location}" if shown.location else ""
        yield f"The page answers with HTTP {shown.status}{where}."
        return
    tree = LexborHTMLParser(shown.html)
    canonical = url if content.canonical == content.url else content.canonical
    found = _in_head(tree, "link[rel=canonical]")
    if any(each != canonical for each in found) or not (found or canonical == url):
        yield f"Its canonical URL is {', '.join(found) or 'missing'}, and should be {canonical}."
    robots = ",".join([shown.robots_header, *_in_head(tree, "meta[name=robots]")]).lower()
    says_noindex = bool({"noindex", "none"} & set(re.split(r"\s*,\s*|\s+", robots)))
    if says_noindex != ("noindex" in content.robots):
        yield f"It {'tells' if says_noindex else 'does not tell'} search engines not to index it."
    wanted, there = _words(text_html), _words(shown.html)
    if (wanted & there).total() < LEAST_SHARE_OF_WORDS * wanted.total():
        yield "It does not show the page's text."


def _in_head(tree: LexborHTMLParser, selector: str) -> list[str]:
    nodes = tree.css(f"head {selector}")
    return [node.attrs.get("href") or node.attrs.get("content") or "" for node in nodes]


def _is_structured_data(text: str) -> bool:
    try:
        value = json.loads(text)
    except ValueError:
        return False
    items = value if isinstance(value, list) else [value]
    return all(isinstance(item, dict) and "@context" in item for item in items)


def _words(html: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text_in(html).casefold()))
