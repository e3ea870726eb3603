"""The Markdown that Mendery reads: GitHub's, with what Hugo and Jekyll add to it by default."""

import math
import re
import time
import unicodedata
from collections.abc import Iterator
from contextvars import ContextVar
from html import escape

import emoji
from markdown_it import MarkdownIt
from markdown_it.common.html_blocks import block_names
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.gfm import gfm_plugin

ATTRIBUTE = re.compile(r"""([#.])([\w:.-]+)|([\w-]+)=(?:"([^"]*)"|'([^']*)'|([^\s}"']+))""")
ATTRIBUTES = rf"((?:[ \t]*+(?>{ATTRIBUTE.pattern}))++)[ \t]*\}}"
AFTER_A_HEADING, OF_KRAMDOWN = (
    re.compile(rf"(?<![\\{{])\{{{ATTRIBUTES}$"),
    re.compile(rf"\{{:{ATTRIBUTES}"),
)
EMOJI = re.compile(r"(?<![\w:])((?::[a-z0-9_+-]+:)++)(?!\w)")
CONTAINER = re.compile(
    r"<(/?)(?:div|section|article|table|[uod]l|blockquote|figure|details|p|center)(?=[\s>])", re.I
)
BLOCK_TAG = re.compile(
    rf"\s*<(?:/?(?:{'|'.join(block_names)}|img|pre|video|audio)[\s/>]|!--)", re.I
)
ALL_TAGS = re.compile(
    r"<(?:[a-z][a-z0-9]*[\s/>]|!--).*(?:</[a-z0-9]+>|/>|-->|<br>)", re.I | re.DOTALL
)
MARKDOWN = re.compile(r"\]\(|\[\^|\*\*|`|^ {0,3}(?:#+|[-*>]|\d+\.) |\n[ \t]*\n[^\s<]", re.M)


class OutOfTime(Exception):
    """The parser has passed its deadline."""


deadline = ContextVar("deadline", default=math.inf)
"""In this thread's processor time, so that a busy machine fails no text."""


def make_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").use(gfm_plugin).use(deflist_plugin)
    parser.options["strikethrough_single_tilde"] = False  # "10~20, 30~40" are two ranges.
    parser.use(anchors_plugin, max_level=6, slug_func=_anchor)
    parser.core.ruler.after("block", "html_as_html", _html_as_html)
    parser.core.ruler.before("inline", "heading_attributes", _take_heading_attributes)
    parser.core.ruler.before("text_join", "emoji", _emoji)
    parser.core.ruler.push("attributes", _set_attributes)
    parser.inline.ruler.push("kramdown_attributes", _take_kramdown_attributes)
    for ruler in (parser.block.ruler, parser.inline.ruler):
        ruler.before(ruler.get_all_rules()[0], "deadline", _check_the_time)
    parser.add_render_rule("emoji", lambda _, tokens, at, *__: escape(tokens[at].content))
    parser.add_render_rule("attributes", lambda *_: "")
    return parser


def _check_the_time(*state: object) -> bool:
    """Stop a parser that has run out of time. As a rule, this matches nothing."""
    if time.thread_time() > deadline.get():
        raise OutOfTime
    return False


def _anchor(heading: str) -> str:
    """Make a heading's id as all three do."""
    _check_the_time()  # Each repeated heading is compared with all those before it.
    kept = (c for c in heading.lower() if c in " -_" or unicodedata.category(c)[0] in "LMN")
    return "".join(kept).replace(" ", "-") or "section"


def _html_as_html(state: StateCore) -> None:
    """Keep HTML from being read as Markdown: a text that is nothing else, and indented lines."""
    source = state.src.strip()
    is_one_piece = BLOCK_TAG.match(source) or not re.search(r"\n\s*\n", source)
    if is_one_piece and ALL_TAGS.fullmatch(source) and not MARKDOWN.search(source):
        lines = [0, state.src.count("\n") + 1]
        state.tokens[:] = [
            Token("html_block", "", 0, map=lines, content=f"{state.src}\n", block=True)
        ]
        return
    depth = 0
    for before, token in zip([None, *state.tokens], state.tokens, strict=False):
        follows_html = before is not None and before.type == "html_block"
        if (
            token.type == "code_block"
            and follows_html
            and (depth or BLOCK_TAG.match(token.content))
        ):
            token.type = "html_block"
        for closes in CONTAINER.findall(token.content) if token.type == "html_block" else ():
            depth = max(depth - 1, 0) if closes else depth + 1


def _take_heading_attributes(state: StateCore) -> None:
    for opener, inline in zip(state.tokens, state.tokens[1:], strict=False):
        if opener.type == "heading_open" and (found := AFTER_A_HEADING.search(inline.content)):
            inline.content, opener.meta["given"] = (
                inline.content[: found.start()].rstrip(),
                found[1],
            )


def _take_kramdown_attributes(state: StateInline, silent: bool) -> bool:
    """Read `{: .note}`, which is for the link, image or emphasis before it, or its block."""
    if not (found := OF_KRAMDOWN.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("attributes", "", 0).markup = found[0]
    state.pos = found.end()
    return True


def _set_attributes(state: StateCore) -> None:
    for block, token in zip([None, *state.tokens], state.tokens, strict=False):
        _give(token, token.meta.get("given", ""))
        openers, just_closed = list[Token](), None
        for child in token.children or ():
            if child.type == "attributes" and (target := just_closed or block):
                _give(target, child.markup)
            elif child.nesting == 1:
                openers.append(child)
            is_whole = child.type in ("image", "code_inline")
            closed = (
                openers.pop() if child.nesting == -1 and openers else child if is_whole else None
            )
            just_closed = just_closed if child.type == "text" and not child.content else closed


def _give(token: Token, attributes: str) -> None:
    for mark, word, name, *values in ATTRIBUTE.findall(attributes):
        if mark == ".":
            token.attrJoin("class", word.replace(".", " "))
        else:
            token.attrSet("id" if mark else name, word or "".join(values))


def _emoji(state: StateCore) -> None:
    for token in state.tokens:
        if token.children and ":" in token.content:
            token.children = [part for child in token.children for part in _with_emoji(child)]


def _with_emoji(token: Token) -> Iterator[Token]:
    if token.type != "text":
        yield token
        return
    for number, part in enumerate(EMOJI.split(token.content)):
        drawn = emoji.emojize(part, language="alias") if number % 2 else part
        is_text = drawn == part
        yield (
            token.copy(content=part)
            if is_text
            else Token("emoji", "", 0, content=drawn, markup=part)
        )
