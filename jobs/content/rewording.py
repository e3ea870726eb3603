"""Replaces a displayed passage in its Markdown, and keeps the markup around and within it.

Only the words that differ are touched, and new ones take the formatting of the first that they
replace. The result is rendered again, and refused unless it reads exactly as was asked.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from html import escape

from jobs.content import markdown, passages
from jobs.content.diffs import WORDS, hunks
from jobs.content.passages import Span, one_line, squeezed
from jobs.content.source_map import BETWEEN_BLOCKS, Pair, SourceMap

SPECIAL = re.compile(r"[\\`*_\[\]<>&~|#:]|^[-+]|(?<=\d)[.)](?= )")
# Code takes text as it is, Markdown with backslashes, and HTML with entities.
SPELLINGS: list[Callable[[str], str]] = [str, lambda text: SPECIAL.sub(r"\\\g<0>", text), escape]


def reworded(source: str, span: Span, replacement: str) -> str | None:
    """Return the Markdown with a span of its displayed text replaced, or None if it cannot be."""
    text, where = _displayed(source), SourceMap(source)
    wanted = squeezed(text[: span.start] + replacement + text[span.end :])
    quote, replacement = span.of(text), one_line(replacement)
    with suppress(IndexError, ValueError):
        place = passages.find(where.text, quote)[passages.find(text, quote).index(span)]
        place = place if replacement else _with_a_space(where.text, place)
        for spelt in SPELLINGS:
            result = _rewritten(where, place, replacement, spelt)
            if squeezed(_displayed(result)) == wanted:
                return result
    return None


def _displayed(source: str) -> str:
    return passages.shown(markdown.to_html(source))


def _with_a_space(text: str, place: Span) -> Span:
    """Widen a deletion by the space that it would leave over."""
    before, after = text[place.start - 1 : place.start], text[place.end : place.end + 1]
    if before == " " and not after.isalnum():
        return Span(place.start - 1, place.end)
    return Span(place.start, place.end + 1) if after == " " and not before.strip() else place


def _rewritten(where: SourceMap, place: Span, replacement: str, spelt: Callable[[str], str]) -> str:
    cells = [*where.source, ""]  # One for each character, so that an edit shifts no other.
    touched = []
    for old, new in _changes(place.of(where.text).replace(BETWEEN_BLOCKS, " "), replacement):
        at = place.start + old.start
        gone = [each for each in where.letters[at : place.start + old.end] if each.end > each.start]
        for letter in gone:
            cells[letter.start : letter.end] = [""] * (letter.end - letter.start)
        start = gone[0].start if gone else where.gap_before(at, is_first=not old.start)
        cells[start] = spelt(new) + cells[start]
        touched += [letter.start for letter in gone]
    for pair in where.pairs:  # Inner ones close first.
        if any(pair.opener.end <= at < pair.closer.start for at in touched):
            _tidy(cells, pair, where.source)
    return "".join(cells)


def _changes(old: str, new: str) -> Iterator[tuple[Span, str]]:
    """Yield each stretch that differs, with its new text. Equally many words go one by one."""
    for hunk in hunks(old, new):
        was, now = old[hunk.old_start : hunk.old_end], new[hunk.new_start : hunk.new_end]
        words, others = list(WORDS.finditer(was)), WORDS.findall(now)
        if len(words) == len(others):
            for word, other in zip(words, others, strict=True):
                if word[0] != other:
                    yield Span(hunk.old_start + word.start(), hunk.old_start + word.end()), other
        else:
            yield Span(hunk.old_start, hunk.old_end), now


def _tidy(cells: list[str], pair: Pair, source: str) -> None:
    """Drop markup that has lost all its text, and move spaces out from its edges."""
    start, end = pair.opener.start, pair.closer.end
    inner = "".join(cells[pair.opener.end : pair.closer.start])
    opener, closer, core = pair.opener.of(source), pair.closer.of(source), inner.strip()
    if closer in ("]", "][]"):  # The link's text was also the name of its address.
        closer = f"][{source[pair.opener.end : pair.closer.start]}]"
    lead, trail = inner[: len(inner) - len(inner.lstrip())], inner[len(inner.rstrip()) :]
    if pair.is_block:
        whole = None if core else ""
    else:
        whole = lead + opener + core + closer + trail if core else inner
        whole = "".join(cells[start : pair.opener.end]).removesuffix(opener) + whole
    if whole is not None:
        cells[start:end] = [whole, *[""] * (end - start - 1)]
