"""Turns Markdown into safe HTML, and into plain text."""

import nh3
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

SUFFIXES = (".md", ".markdown", ".mdown", ".mkd", ".mdx")
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])

_CLEANER = nh3.Cleaner(
    attributes={
        **nh3.ALLOWED_ATTRIBUTES,
        "*": {"id", "lang", "title"},
        "code": {"class"},
    },
    link_rel=None,
    url_schemes={"http", "https", "mailto", "tel", "ftp"},
)


def to_html(markdown: str) -> str:
    """Render Markdown as HTML. Authors may write HTML; whatever in it could run is dropped."""
    return sanitised(PARSER.render(markdown))


def sanitised(html: str) -> str:
    return _CLEANER.clean(html)


def text_in(html: str) -> str:
    tree = LexborHTMLParser(html)
    tree.strip_tags(["script", "style"])
    return " ".join((tree.body.text(separator=" ") if tree.body else "").split())


def is_empty(html: str) -> bool:
    tree = LexborHTMLParser(html)
    return not tree.text().strip() and tree.css_first("img") is None


def opening_text(markdown: str, at_least: int) -> str:
    """Return the first paragraphs as plain text, until there are `at_least` characters."""
    text = ""
    for paragraph in LexborHTMLParser(to_html(markdown)).css("p"):
        text = " ".join(f"{text} {paragraph.text()}".split())
        if len(text) >= at_least:
            break
    return text


def cut_at_word(text: str, limit: int, ending: str = "…") -> str:
    if len(text) <= limit:
        return text
    room = limit - len(ending)
    head = text[: room + 1].rpartition(" ")[0] or text[:room]
    return head.rstrip(" ,;:.–-") + ending
