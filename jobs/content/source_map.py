"""Says where in its Markdown each displayed character, and each piece of markup, is written.

The parser notes only the lines of blocks. Within one, its tokens are found in their order.
"""

import re
from contextlib import suppress
from html import unescape
from itertools import accumulate
from typing import NamedTuple

from markdown_it.token import Token

from jobs.content import markdown
from jobs.content.passages import ENDS_A_LINE, TAG, Span, parts_of

BETWEEN_BLOCKS = "\n"
SPACE = re.compile(r"[ \t]*\\?\n[ \t>]*|\s|&nbsp;")
CHARACTER = re.compile(r"&#?\w+;|\\[^\w\s]|.", re.DOTALL)
TARGET = r"""\](?:\((?:<[^>]*>|"[^"]*"|\\.|\([^()]*\)|[^()])*+\)|\[[^\]]*\])?"""
IMAGE = r"!\[(?:\\.|\[[^\]]*\]|[^\]])*+" + TARGET
MARKER = re.compile(r"(?:[ \t>]*(?:[-+*]|\d+[.)]|#+)[ \t])*")
TAG_NAME = re.compile(r"<(/?)(\w*)")


class Pair(NamedTuple):
    opener: Span
    closer: Span
    is_block: bool = False


class SourceMap:
    def __init__(self, source: str) -> None:
        self.source = source
        self.letters: list[Span] = []
        """Where each character of `text` is written. The end of a block is written nowhere."""
        self.pairs: list[Pair] = []
        self._characters: list[str] = []
        self._open: dict[str, list[Span]] = {}
        self._at = self._end = 0
        lines = [0, *accumulate(len(line) + 1 for line in markdown.lines_of(source))]
        tokens = markdown.parsed(source).tokens
        for before, token in zip([None, *tokens], tokens, strict=False):
            if token.map and token.content:
                first, last = token.map
                start = lines[first + (token.type == "fence")]
                self._end = min(lines[last], len(source))
                in_this_row = before and before.tag in ("td", "th") and start < self._at < self._end
                self._at = self._at if in_this_row else start
                with suppress(LookupError):  # The rest of this block cannot be reworded, then.
                    self._block(token, is_cell=bool(before and before.tag in ("td", "th")))
                self._add(BETWEEN_BLOCKS, Span(self._at, self._at))
        self.text = "".join(self._characters)

    def gap_before(self, index: int, *, is_first: bool) -> int:
        """Return where to put new text before a character: outside the markup that meets there."""
        if is_first:
            at, steps = self.letters[index].start, {o.end: o.start for o, _ in self._inline()}
        else:
            at, steps = self.letters[index - 1].end, {c.start: c.end for _, c in self._inline()}
        while at in steps:
            at = steps.pop(at)
        return at

    def _inline(self) -> list[tuple[Span, Span]]:
        return [(pair.opener, pair.closer) for pair in self.pairs if not pair.is_block]

    def _block(self, token: Token, *, is_cell: bool) -> None:
        if token.type == "html_block":
            self._html(token.content)
        elif token.type != "inline":
            self._text(token.content, as_written=True)
        else:
            opener = Span(self._at, self._at) if is_cell else self._pass(MARKER.pattern)
            for child in token.children or ():
                self._child(child)
            if not is_cell:
                self.pairs.append(Pair(opener, Span(self._at, self._end), is_block=True))

    def _child(self, token: Token) -> None:
        is_bracketed = token.tag == "a" and not token.markup
        if token.type in ("softbreak", "hardbreak"):
            self._text(" ")
        elif token.type == "html_inline":
            self._html(token.content)
        elif token.type == "image":
            self._pass(IMAGE)
        elif token.type == "footnote_ref":
            at = self._pass(r"\[\^[^\]]+\]")
            again = f":{token.meta['subId']}" if token.meta["subId"] else ""
            self._whole(f"[{token.meta['id'] + 1}{again}]", at)
        elif token.type in ("emoji", "attributes"):
            self._whole(token.content, self._pass(re.escape(token.markup)))
        elif token.type == "code_inline":
            opener = self._pass(token.markup)
            self._text(token.content, as_written=True)
            self.pairs.append(Pair(opener, self._pass(token.markup)))
        elif token.nesting == 1:
            pattern = (
                r"\[" if is_bracketed else "<?" if token.tag == "a" else re.escape(token.markup)
            )
            self._open.setdefault(token.tag, []).append(self._pass(pattern))
        elif token.nesting == -1:
            pattern = (
                TARGET if is_bracketed else ">?" if token.tag == "a" else re.escape(token.markup)
            )
            self.pairs.append(Pair(self._open[token.tag].pop(), self._pass(pattern)))
        else:
            self._text(token.content)

    def _whole(self, shown: str, written: Span) -> None:
        """Add characters that are written as one, and so can only go together."""
        for char in shown:
            self._add(char, written)

    def _html(self, html: str) -> None:
        for is_text, part in parts_of(html):
            if is_text:
                self._text(unescape(part))
                continue
            tag, (closes, name) = self._pass(TAG.pattern), TAG_NAME.findall(part)[0]
            opened = self._open.setdefault(f"<{name.lower()}", [])
            if not closes:
                opened.append(tag)
            elif opened and name.lower() not in ("td", "th"):
                self.pairs.append(Pair(opened.pop(), tag))
            if ENDS_A_LINE.match(part):
                self._add(BETWEEN_BLOCKS, Span(self._at, self._at))

    def _text(self, text: str, *, as_written: bool = False) -> None:
        for char in text:
            if not char.isspace():
                self._add(char, self._pass(re.escape(char)) if as_written else self._pass_to(char))
            elif space := SPACE.match(self.source, self._at, self._end):
                self._at = space.end()
                self._add(" ", Span(*space.span()))

    def _pass(self, pattern: str) -> Span:
        """Move past the pattern's next match in this block, and return where it is."""
        if not (found := re.compile(pattern).search(self.source, self._at, self._end)):
            raise LookupError(pattern)
        self._at = found.end()
        return Span(*found.span())

    def _pass_to(self, char: str) -> Span:
        """Move past the next spelling of a character: itself, escaped, or as an entity."""
        for found in CHARACTER.finditer(self.source, self._at, self._end):
            written = found[0]
            if char in (unescape(written), written.removeprefix("\\")):
                self._at = found.end()
            elif char == written[0]:
                self._at = found.start() + 1
            else:
                continue
            return Span(found.start(), self._at)
        raise LookupError(char)

    def _add(self, char: str, written: Span) -> None:
        self._characters.append(char)
        self.letters.append(written)
