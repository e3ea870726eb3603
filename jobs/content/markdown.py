"""Turns Markdown into safe HTML, and into plain text."""

import re
import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from selectolax.lexbor import LexborHTMLParser

from jobs.content.dialect import OutOfTime, deadline, make_parser
from jobs.content.sanitiser import sanitised
from jobs.nesting import too_deep_at

SUFFIXES = (".md", ".markdown", ".mdown", ".mkd", ".mdx")
PARSER = make_parser()
SECONDS, CHARACTERS_A_SECOND = 2, 100_000
MOST_IN_LINKS = 4_000_000
MEDIA = "img, video, audio, iframe"
NO_PART_OF_THE_OPENING = (
    ".footnote-ref, .footnotes, .markdown-alert-title, video, audio, [hidden], "
    "[style*='display:none']"
)


@dataclass(frozen=True)
class Parsed:
    """A text's tokens, and the HTML of each before it is sanitised. Neither may be changed."""

    tokens: list[Token]
    pieces: list[str]
    definitions: dict[str, Any]
    """The parser's notes on footnotes and link references."""
    fault: str = ""
    """Why it is beyond the limits, and so has no tokens. It follows the words "The text"."""


@lru_cache(maxsize=4)  # A job's checks and its rendering all ask for the same text.
def parsed(markdown: str) -> Parsed:
    env, renderer, options = dict[str, Any](), PARSER.renderer, PARSER.options
    assert isinstance(renderer, RendererHTML)
    limit = deadline.set(time.thread_time() + SECONDS + len(markdown) / CHARACTERS_A_SECOND)
    try:
        tokens = PARSER.parse(markdown, env)
    except (OutOfTime, RecursionError):
        return Parsed([], [], {}, "has so many marks, such as [ or *, that it cannot be read")
    finally:
        deadline.reset(limit)
    if sum(map(_size_of_links, tokens)) > MOST_IN_LINKS:
        return Parsed([], [], {}, f"has more than {MOST_IN_LINKS:,} characters in its links")
    pieces = [
        renderer.renderInline(token.children or [], options, env)
        if token.type == "inline"
        else renderer.rules.get(token.type, renderer.renderToken)(tokens, at, options, env)
        for at, token in enumerate(tokens)
    ]
    if too_deep_at("".join(pieces)) is not None:
        return Parsed([], [], {}, "has too many tags inside each other, or never closed")
    return Parsed(tokens, pieces, env)


def _size_of_links(token: Token) -> int:
    """Measure what a token's links will take. One definition can be named any number of times."""
    return sum(len(str(value)) for child in token.children or () for value in child.attrs.values())


def lines_of(markdown: str) -> list[str]:
    """Split a text into the lines that its tokens count. A lone carriage return ends one too."""
    return re.split(r"\n|\r(?!\n)", markdown)


def to_html(markdown: str, frames: Collection[str] = ()) -> str:
    """Render Markdown as HTML. Authors may write HTML; whatever in it could run is dropped."""
    return sanitised("".join(parsed(markdown).pieces), frames)


def text_in(html: str) -> str:
    tree = LexborHTMLParser(html)
    tree.strip_tags(["script", "style"])
    return " ".join((tree.body.text(separator=" ") if tree.body else "").split())


def is_empty(html: str) -> bool:
    tree = LexborHTMLParser(html)
    return not tree.text().strip() and tree.css_first(MEDIA) is None


def opening_text(markdown: str, at_least: int) -> str:
    """Return the first paragraphs as plain text, until there are `at_least` characters."""
    text, tree = "", LexborHTMLParser(to_html(markdown))
    for node in reversed(tree.css(NO_PART_OF_THE_OPENING)):
        node.decompose()
    for node in tree.css("br"):
        node.replace_with(" ")
    is_bare = markdown.startswith("<") and not tree.css_first("p, h1, h2, h3, li, table, pre")
    for paragraph in tree.css("body" if is_bare else "p"):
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
