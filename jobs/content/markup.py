"""Checks a whole HTML page against the content that it should show. Each yields sentences."""

import json
import re
import string
from collections import Counter
from collections.abc import Iterator, Mapping
from urllib.parse import quote, urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser

from jobs.content.markdown import text_in
from jobs.sdk import Content, Shown

# Sites change quotes, dashes and smileys, and so a word here and there.
LEAST_SHARE_OF_WORDS = 0.9
RULES_WITH_A_VALUE = ("max-", "unavailable_after")


def head_faults(html: str, content: Content) -> Iterator[str]:
    """Yield the faults in what search engines and link previews read, each due exactly once."""
    tree = LexborHTMLParser(html)
    titles = [node.text().strip() for node in tree.css("head title")]
    if len(titles) != 1 or (content.seo_title or content.title) not in titles[0]:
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
    if not blocks or any(map(_fault_in, blocks)):
        yield "The page's JSON-LD would be missing or invalid."
    if content.html not in html:
        yield "The page would not show its text."


def live_faults(shown: Shown, content: Content, url: str, text_html: str) -> Iterator[str]:
    if shown.status != 200:
        where = f", and leads to {shown.location}" if shown.location else ""
        yield f"The page answers with HTTP {shown.status}{where}."
        return
    tree = LexborHTMLParser(shown.html)
    canonical = url if content.canonical == content.url else content.canonical
    yield from canonical_faults(tree, shown, url, canonical)
    noindex = says_noindex(tree, shown)
    if noindex != ("noindex" in content.robots):
        yield f"It {'tells' if noindex else 'does not tell'} search engines not to index it."
    if not shows_text(shown.html, text_html):
        yield "It does not show the page's text."


def tag_faults(shown: Shown, head: Mapping[str, str]) -> Iterator[str]:
    """Yield the tags of a page that do not say what the site was sent."""
    tree = LexborHTMLParser(shown.html)
    for selector, wanted in head.items() if shown.status == 200 else ():
        found = text_of_tag(tree, selector)
        if found.casefold().split() != wanted.casefold().split():
            said = f"“{found[:200]}”" if found else "missing"
            name = re.sub(r"meta\[name=(\w+).*", r"\1 tag", selector)
            yield f"Its {name} is {said}, and should be “{wanted[:200]}”."


def text_of_tag(tree: LexborHTMLParser, selector: str) -> str:
    node = tree.css_first(selector)
    return (node.attrs.get("content") or node.attrs.get("href") or node.text()) if node else ""


def shows_text(html: str, text_html: str) -> bool:
    """Say whether a whole page has nearly all the words of a text."""
    wanted, there = _words(text_html), _words(html)
    return (wanted & there).total() >= LEAST_SHARE_OF_WORDS * wanted.total()


def canonical_faults(
    tree: LexborHTMLParser, shown: Shown, url: str, canonical: str
) -> Iterator[str]:
    """Yield a wrong or missing canonical. SEO plugins leave it off a page that says noindex."""
    found = [*_in_head(tree, "link[rel=canonical i]"), *filter(None, [shown.canonical_header])]
    wrong = any(_joined(url, each) != _joined(url, canonical) for each in found)
    if wrong or not (found or canonical == url or says_noindex(tree, shown)):
        yield f"Its canonical URL is {', '.join(found) or 'missing'}, and should be {canonical}."


def says_noindex(tree: LexborHTMLParser, shown: Shown) -> bool:
    """Say whether a page's tags or header say noindex.

    Search engines heed the tag outside the head too.
    """
    tags = tree.css("meta[name=robots i], meta[name=googlebot i]")
    lines = [*shown.robots_header.splitlines(), *(tag.attrs.get("content") or "" for tag in tags)]
    return any(rule in ("noindex", "none") for line in lines for rule in _rules_for_google(line))


def _rules_for_google(line: str) -> Iterator[str]:
    """Yield a line's robots rules, less those that follow the name of another crawler."""
    crawler = ""
    for part in line.lower().split(","):
        name, colon, rest = (each.strip() for each in part.partition(":"))
        if colon and not name.startswith(RULES_WITH_A_VALUE) and " " not in name:
            crawler, name = name, rest.partition(":")[0]
        if crawler in ("", "googlebot", "*"):
            yield from name.replace(";", " ").split()


def structured_data_faults(tree: LexborHTMLParser) -> Iterator[str]:
    for node in tree.css('script[type="application/ld+json" i]'):
        if fault := _fault_in(node.text()):
            yield f"Its JSON-LD {fault}."


def addresses_in(html: str, url: str, *, leaving_out: str = "") -> list[str]:
    """Return where its links and images lead, as whole addresses without their fragments."""
    tree = LexborHTMLParser(html)
    base = tree.css_first("base[href]")
    url = _joined(url, base.attrs["href"] or "") if base else url
    for node in reversed(tree.css(leaving_out)) if leaving_out else ():
        node.decompose()
    written = (n.attrs.get("href" if n.tag != "img" else "src") for n in tree.css("a, area, img"))
    whole = (_joined(url, each) for each in written if each and not each.startswith("#"))
    return list(dict.fromkeys(each for each in whole if each.startswith(("http://", "https://"))))


def _joined(url: str, reference: str) -> str:
    """Resolve a reference against a URL, as a browser does."""
    try:
        whole = urlsplit(urljoin(url, reference.strip().replace("\\", "/")))
    except ValueError:
        return reference
    path, query = (quote(part, safe=string.punctuation, errors="replace") for part in whole[2:4])
    return whole._replace(path=path, query=query, fragment="").geturl()


def _in_head(tree: LexborHTMLParser, selector: str) -> list[str]:
    nodes = tree.css(f"head {selector}")
    return [node.attrs.get("href") or node.attrs.get("content") or "" for node in nodes]


def _fault_in(structured_data: str) -> str:
    try:
        value = json.loads(structured_data)
    except (ValueError, RecursionError):
        return "is not valid JSON"
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, dict) or "@context" not in item:
            return "has no @context"
        if "@type" not in item and "@graph" not in item:
            return "has no @type"
    return ""


def _words(html: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text_in(html).casefold()))
