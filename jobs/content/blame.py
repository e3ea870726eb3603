"""Follows each word of a text from one version to the next, with the marks of who changed it.

Words are compared without their case, accents and punctuation, so that tidying a text moves no
word from one person to another. In doubt a word keeps its marks, and gains the new one too.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher, get_close_matches
from enum import IntEnum, auto
from typing import NamedTuple

UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # In these scripts, each sign is a word.
WORD = re.compile(rf"([{UNSPACED}]|[^\W_{UNSPACED}]+)[\W_]*")
# Two unrelated texts share these by chance. No word of denial or quantity may be among them.
FILLERS = frozenset(
    "a about an and are as at be by for from has have in is it its of on or s that the their "  # noqa: SIM905
    "them they this to was we were with you your".split()
)
PASSAGE = 4  # So many words in a row are the same passage, wherever they turn up.
MOST_ALIGNED = 20_000  # Aligning is quadratic at worst. Beyond this, passages are still known.
MOST_RESPELT, SHORTEST_RESPELT, ALIKE = 20, 5, 0.85


class Origin(IntEnum):
    EDIT = auto()
    IMPORT = auto()
    PIPELINE = auto()


class Hand(NamedTuple):
    """One person's change to one field."""

    user: int
    event: int
    origin: Origin
    field: str


class Kind(IntEnum):
    WROTE = auto()
    CUT = auto()
    """It sits on the words that took the place of those cut, or else on both sides of the gap."""
    TOUCHED = auto()
    """Changed only case, spacing or punctuation, or put back an earlier version."""


class Mark(NamedTuple):
    hand: Hand
    kind: Kind
    place: int
    """Tells the marks of one change apart, since a reviewer may see only some of them."""
    was: str = ""
    """What would take the change back: the words that were cut, or the word's earlier form."""


Marks = frozenset[Mark]
Keys = tuple[str, ...]


class Word(NamedTuple):
    key: str
    form: str
    """As it is written, with all that follows it up to the next word."""
    marks: Marks = frozenset()

    def plus(self, marks: Iterable[Mark]) -> "Word":
        return Word(self.key, self.form, self.marks.union(marks))


class Span(NamedTuple):
    """Words of the old text, and those that stand for them in the new."""

    same: bool
    old: range
    new: range


def words_of(text: str) -> list[Word]:
    """Split a text into unmarked words. One without any gets a blank, to carry its marks."""
    found = list(WORD.finditer(text))
    if not found:
        return [Word("", text)]
    words = [Word(_key(each[1]), each[0]) for each in found]
    words[0] = Word(words[0].key, text[: found[0].end()])
    return words


def marks_in(words: Iterable[Word]) -> Marks:
    return frozenset[Mark]().union(*{word.marks for word in words})


def written(text: str, hand: Hand | None) -> list[Word]:
    """Return a text that is all one person's, or nobody's."""
    return [word.plus(_mark(hand, Kind.WROTE, at)) for at, word in enumerate(words_of(text))]


def assembled(text: str, parts: Iterable[Word], throughout: Marks) -> list[Word]:
    """Return a text that was made from other words, each with the marks that it had there."""
    marks: dict[str, set[Mark]] = {}
    for part in parts:
        marks.setdefault(part.key, set()).update(part.marks)
    shared = {key: throughout | found for key, found in marks.items()}
    return [Word(word.key, word.form, shared.get(word.key, throughout)) for word in words_of(text)]


def restored(earlier: Sequence[Word], revised: Sequence[Word], hand: Hand | None) -> list[Word]:
    """Return an earlier version with its own marks, and the hand's where it had to change it."""
    return [
        word.plus(_mark(hand, Kind.TOUCHED, at)) if any(m.hand == hand for m in now.marks) else word
        for at, (word, now) in enumerate(zip(earlier, revised, strict=True))
    ]


class Passages:
    """The passages that a page has ever had, so that one which is moved or typed again is known."""

    def __init__(self) -> None:
        self.known: dict[Keys, Sequence[Word]] = {}
        self.unread: list[Sequence[Word]] = []

    def remember(self, words: Sequence[Word]) -> None:
        self.unread.append(words)

    def recall(self, words: Sequence[Word], among: range) -> Iterator[tuple[int, Marks]]:
        """Yield the places in the range that repeat a passage, with the marks that it had."""
        while self.unread:
            text = self.unread.pop(0)
            for start in range(max(len(text) - PASSAGE, 0) + 1):
                passage = text[start : start + PASSAGE]
                if not FILLERS.issuperset(keys := _keys(passage)):
                    self.known[keys] = passage
        starts = range(max(among.start - PASSAGE + 1, 0), among.stop)
        for start, length in [(among.start, len(among)), *((each, PASSAGE) for each in starts)]:
            passage = self.known.get(_keys(words[start : start + length]), ())
            yield from ((at, w.marks) for at, w in enumerate(passage, start) if at in among)


def revised(old: Sequence[Word], text: str, hand: Hand | None, passages: Passages) -> list[Word]:
    """Return the new text with the marks that its words had, and the hand's on what it changed."""
    new = words_of(text)
    spans = _aligned(_keys(old), _keys(new))
    changes = [span for span in spans if not span.same]
    beside = {at for span in changes for at in _sides(span, new)}
    for span in (each for each in spans if each.same):
        for was, at in zip(span.old, span.new, strict=True):
            # The punctuation beside a changed word is part of that change.
            new[at] = _kept(old[was], new[at], at, None if at in beside else hand)

    moved = _by_word(old[at] for span in changes for at in span.old)
    taken_back: set[Mark] = set()
    for span in changes:
        for at, marks in _gained(span, old, new, hand):
            new[at] = new[at].plus(marks)
        for at, marks in passages.recall(new, span.new):
            new[at] = new[at].plus(marks)
        for at in span.new:
            new[at] = new[at].plus(moved.get(new[at].key, {}).values())
        come = new[span.new.start : span.new.stop]
        around, back = marks_in(new[at] for at in _sides(span, new)), _joined(come)
        taken_back |= {mark for mark in around if mark.kind == Kind.CUT and mark.was in back}
        if 0 < len(come) < PASSAGE:
            passages.remember(come)
    return [word._replace(marks=word.marks - taken_back) for word in new] if taken_back else new


def _gained(
    span: Span, old: Sequence[Word], new: Sequence[Word], hand: Hand | None
) -> Iterator[tuple[int, Iterable[Mark]]]:
    """Yield the places in the new text that one change marks, with their marks."""
    gone, come = [old[at] for at in span.old], [new[at] for at in span.new]
    cut = _mark(hand, Kind.CUT, span.old.start, _joined(gone)) if gone else set()
    if not come:
        # To delete what stood in for other words does not bring those back.
        cut |= {mark for mark in gone[0].marks if mark.kind == Kind.CUT and _on_all(mark, gone)}
        yield from ((at, cut) for at in _sides(span, new))
    elif "".join(_keys(gone)) == "".join(_keys(come)):  # Only split or joined.
        kept = {(mark.hand, mark.kind): mark for mark in sorted(marks_in(gone))}
        yield from ((at, {*kept.values(), *_mark(hand, Kind.TOUCHED, at)}) for at in span.new)
    else:
        for at in span.new:
            yield at, _respelt(new[at], gone) | cut | _mark(hand, Kind.WROTE, at)


def _by_word(words: Iterable[Word]) -> dict[str, dict[tuple[Hand, Kind], Mark]]:
    """Return one mark of each change for each word, however often the word occurs."""
    found: dict[str, dict[tuple[Hand, Kind], Mark]] = {}
    for word in words:
        for mark in () if word.key in FILLERS else sorted(word.marks):
            found.setdefault(word.key, {})[mark.hand, mark.kind] = mark
    return found


def _sides(span: Span, new: Sequence[Word]) -> list[int]:
    return [at for at in (span.new.start - 1, span.new.stop) if 0 <= at < len(new)]


def _kept(old: Word, new: Word, at: int, hand: Hand | None) -> Word:
    if old.form == new.form:
        return old
    undone = {mark for mark in old.marks if mark.kind == Kind.TOUCHED and mark.was == new.form}
    return new.plus((old.marks - undone) | _mark(hand, Kind.TOUCHED, at, old.form))


def _respelt(word: Word, gone: Sequence[Word]) -> Marks:
    """Return the marks of the word that this one only spells otherwise."""
    if len(gone) > MOST_RESPELT or len(word.key) < SHORTEST_RESPELT or not word.key.isalpha():
        return frozenset()
    alike = get_close_matches(word.key, _keys(gone), cutoff=ALIKE)
    return marks_in(each for each in gone if each.key in alike)


def _aligned(old: Keys, new: Keys) -> list[Span]:
    """Divide both texts into the spans that they share and those between, in turn."""
    spans: list[Span] = []
    found = [span for span in _compared(old, new) if span.old or span.new]
    for number, span in enumerate(found):
        # Fillers amid rewritten words were not kept, but happen to be used again.
        neighbours = [*found[max(number - 1, 0) : number], *found[number + 1 : number + 2]]
        by_chance = any(each.old and each.new for each in neighbours) and FILLERS.issuperset(
            old[at] for at in span.old
        )
        same = span.same and not by_chance
        first = spans.pop() if spans and spans[-1].same == same else span
        spans.append(
            Span(same, range(first.old.start, span.old.stop), range(first.new.start, span.new.stop))
        )
    return spans


def _compared(old: Keys, new: Keys) -> Iterator[Span]:
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    old_end, new_end = len(old) - tail, len(new) - tail
    yield Span(True, range(head), range(head))
    if max(old_end, new_end) - head > MOST_ALIGNED:
        yield Span(False, range(head, old_end), range(head, new_end))
    else:
        matcher = SequenceMatcher(None, old[head:old_end], new[head:new_end])
        for tag, a, b, c, d in matcher.get_opcodes():
            yield Span(tag == "equal", range(head + a, head + b), range(head + c, head + d))
    yield Span(True, range(old_end, len(old)), range(new_end, len(new)))


def _shared_start(one: Keys, other: Keys) -> int:
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _mark(hand: Hand | None, kind: Kind, place: int, was: str = "") -> set[Mark]:
    return {Mark(hand, kind, place, was)} if hand else set()


def _on_all(mark: Mark, words: Iterable[Word]) -> bool:
    return all(mark in word.marks for word in words)


def _key(word: str) -> str:
    if word.isascii():
        return word.lower()
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _keys(words: Iterable[Word]) -> Keys:
    return tuple(word.key for word in words)


def _joined(words: Iterable[Word]) -> str:
    """Join the words with a space at each end too, so that `in` finds only whole words."""
    return f" {' '.join(_keys(words))} "
