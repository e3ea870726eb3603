"""Word-level differences, with long unchanged stretches left out."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from jobs.content.markdown import cut_at_word
from jobs.values import Value, as_text

WORDS = re.compile(r"\w+|\s+|[^\w\s]")
CONTEXT_CHARACTERS = 60
MOST_COMPARED = 2000  # The comparison is quadratic at worst.
MOST_SHOWN = 3000


class Piece(NamedTuple):
    kind: str
    """same, removed or added"""
    text: str


class Hunk(NamedTuple):
    """A stretch of one text, and what stands in its place in another."""

    same: bool
    old_start: int
    old_end: int
    new_start: int
    new_end: int


def hunks(old: str, new: str) -> Iterator[Hunk]:
    """Yield the stretches in which two texts differ or agree, to the word."""
    old_at = new_at = 0
    for same, was, now in _parts(old, new):
        yield Hunk(same, old_at, old_at := old_at + len(was), new_at, new_at := new_at + len(now))


def merged(base: str, one: str, other: str) -> str | None:
    """Return a text with the changes that two others have made to it, or None if those meet."""
    changes = {
        (hunk.old_start, hunk.old_end, text[hunk.new_start : hunk.new_end])
        for text in (one, other)
        for hunk in hunks(base, text)
        if not hunk.same
    }
    parts, reached = list[str](), 0
    for start, end, words in sorted(changes):
        if parts and start <= reached:
            return None
        parts += [base[reached:start], words]
        reached = end
    return "".join(parts) + base[reached:]


def difference(old: Value, new: Value, *, longest: int = MOST_SHOWN) -> list[Piece]:
    """Return the pieces in which two values differ or agree.

    `longest` is where a removed or added passage is cut off.
    """
    pieces: list[Piece] = []
    for kind, text in _pieces(as_text(old), as_text(new)):
        if pieces and pieces[-1].kind == kind:
            text = pieces.pop().text + text
        pieces.append(Piece(kind, text))
    return [
        _shortened(piece, i == 0, i == len(pieces) - 1, longest) for i, piece in enumerate(pieces)
    ]


def _pieces(old: str, new: str) -> Iterator[Piece]:
    for same, was, now in _parts(old, new):
        found = [Piece("same", was)] if same else [Piece("removed", was), Piece("added", now)]
        yield from (piece for piece in found if piece.text)


def _parts(old: str, new: str) -> Iterator[tuple[bool, str, str]]:
    """Compare two texts by lines, and the lines that differ by words."""
    for same, was, now in _compare(old.splitlines(True), new.splitlines(True)):
        yield from [(True, was, now)] if same else _by_words(was, now)


def _by_words(old: str, new: str) -> list[tuple[bool, str, str]]:
    """Compare two texts word by word.

    Between two changes, a lone space that happens to match is only noise.
    """
    parts: list[tuple[bool, str, str]] = []
    for same, was, now in _compare(WORDS.findall(old), WORDS.findall(new)):
        if not same and len(parts) > 1 and parts[-1][1].isspace():
            gap, before = parts.pop()[1], parts.pop()
            was, now = before[1] + gap + was, before[2] + gap + now
        parts.append((same, was, now))
    return parts


def _compare(old: list[str], new: list[str]) -> Iterator[tuple[bool, str, str]]:
    if len(old) * len(new) > MOST_COMPARED**2:
        yield old == new, "".join(old), "".join(new)
        return
    for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        yield tag == "equal", "".join(old[a:b]), "".join(new[c:d])


def _shortened(piece: Piece, first: bool, last: bool, longest: int) -> Piece:
    if piece.kind != "same":
        return Piece(piece.kind, cut_at_word(piece.text, longest))
    if len(piece.text) <= 3 * CONTEXT_CHARACTERS:
        return piece
    head = "" if first else piece.text[:CONTEXT_CHARACTERS].rpartition(" ")[0]
    tail = "" if last else piece.text[-CONTEXT_CHARACTERS:].partition(" ")[2]
    return Piece("same", f"{head} … {tail}")
