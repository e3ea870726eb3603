"""Finds passages in a page as it is displayed, follows them through edits, and marks them.

White space counts for nothing here, since browsers and people copy it in many ways.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from html import escape, unescape
from itertools import groupby
from typing import NamedTuple

from jobs.content.diffs import Hunk, hunks

TAG = re.compile(r"""(<[/!a-zA-Z](?:"[^"]*"|'[^']*'|[^"'>])*+>)""")
ENDS_A_LINE = re.compile(
    r"</?(?:p|h\d|li|[uod]l|d[dt]|pre|blockquote|t[dhr]|table|caption|div|[bh]r|aside|section"
    r"|figure|figcaption|details|summary)\b",
    re.IGNORECASE,
)
CHARACTER = re.compile(r"&#?\w+;|.", re.DOTALL)
CONTEXT = 30


class Span(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


class Mark(NamedTuple):
    span: Span
    attributes: dict[str, str]


def shown(html: str) -> str:
    """Return the text that sanitised HTML displays, with a line for each block."""
    parts = (
        re.sub(r"\s", " ", unescape(part)) if is_text else "\n" if ENDS_A_LINE.match(part) else ""
        for is_text, part in parts_of(html)
    )
    return "\n".join(filter(None, map(one_line, "".join(parts).split("\n"))))


def parts_of(html: str) -> Iterator[tuple[bool, str]]:
    """Yield the text and the tags in turn, each with whether it is text."""
    return ((number % 2 == 0, part) for number, part in enumerate(TAG.split(html)))


def one_line(text: str) -> str:
    return " ".join(text.split())


def squeezed(text: str) -> str:
    return "".join(text.split())


def find(text: str, quote: str) -> list[Span]:
    """Return each place where the text has the quote, in order."""
    if not (wanted := squeezed(quote)):
        return []
    offsets = [at for at, char in enumerate(text) if not char.isspace()]
    starts = (each.start() for each in re.finditer(f"(?={re.escape(wanted)})", squeezed(text)))
    return [Span(offsets[at], offsets[at + len(wanted) - 1] + 1) for at in starts]


def is_whole_words(text: str, span: Span) -> bool:
    edges = (text[max(at - 1, 0) : at + 1] for at in span)
    return not any(len(pair) == 2 and pair.isalnum() for pair in edges)


def follow(then: str, span: Span, now: str) -> Span | None:
    """Return where a passage of an earlier text stands now, reworded or not. None if it has gone.

    The same words elsewhere in the text are never taken for it.
    """
    if then == now:
        return span
    if moved := _with_its_surroundings(then, span, now):
        return moved
    longest = 3 * (span.end - span.start) + CONTEXT
    places = []
    for hunk in _hunks(then, now):
        start, end = max(span.start, hunk.old_start), min(span.end, hunk.old_end)
        if start >= end or not then[start:end].strip():
            continue
        shift = hunk.new_start - hunk.old_start
        if hunk.same:
            places += [start + shift, end + shift]
        elif 0 < hunk.new_end - hunk.new_start <= longest:
            places += [hunk.new_start, hunk.new_end]
    found = Span(min(places), max(places)) if places else None
    return found if found and re.search(r"\w", found.of(now)) else None


def marked(html: str, text: str, marks: Sequence[Mark]) -> str:
    """Wrap spans of the text that the HTML shows in <mark> elements, and leave its tags whole."""
    # As counts of the characters that are not white space, which the HTML and its text share.
    counted = [
        Mark(Span(*(len(squeezed(text[:at])) for at in mark.span)), mark.attributes)
        for mark in marks
    ]
    written, before = list[str](), 0
    for is_text, part in parts_of(html):
        after = before + len(squeezed(unescape(part))) if is_text else before
        here = [mark for mark in counted if mark.span.start < after and mark.span.end > before]
        between_blocks = part.isspace() and "\n" in part
        written += _wrapped(part, before, here) if is_text and not between_blocks else [part]
        before = after
    return "".join(written)


def _wrapped(part: str, count: int, marks: Sequence[Mark]) -> Iterator[str]:
    if not marks:
        yield part
        return
    characters = []
    for char in CHARACTER.findall(part):
        after = count + len(squeezed(unescape(char)))
        characters.append(([m for m in marks if m.span.start < after and m.span.end > count], char))
        count = after
    for over, run in groupby(characters, key=lambda pair: pair[0]):
        for mark in over:
            attributes = (f'{name}="{escape(value)}"' for name, value in mark.attributes.items())
            yield f"<mark {' '.join(attributes)}>"
        yield "".join(char for _, char in run) + "</mark>" * len(over)


def _with_its_surroundings(then: str, span: Span, now: str) -> Span | None:
    """Find a passage that stands once in each text, together with some of its own line."""
    reach = CONTEXT if span.end - span.start < CONTEXT else 0
    before = then[max(span.start - reach, 0) : span.start].rpartition("\n")[2]
    probe = before + span.of(then) + then[span.end : span.end + reach].partition("\n")[0]
    if then.count(probe) != 1 or now.count(probe) != 1:
        return None
    start = now.index(probe) + len(before)
    found = Span(start, start + span.end - span.start)
    return found if is_whole_words(now, found) == is_whole_words(then, span) else None


@lru_cache(maxsize=8)
def _hunks(then: str, now: str) -> list[Hunk]:
    """Compare two texts once, for all the threads that were begun on the first."""
    return list(hunks(then, now))
