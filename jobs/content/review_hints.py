"""Hints for a reviewer. They decide nothing, and are made for English."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser

from jobs.content.markdown import cut_at_word
from jobs.content.passages import Span, find
from jobs.sdk import Content

BLOCKS = "p, li, td, h1, h2, h3, h4"
SENTENCE_END = re.compile(r"(?<=[.!?])[\"'”’)]*\s+(?=[\"“‘(]?[A-Z0-9])")
WORD = re.compile(r"[^\W_]+(?:['’.,][^\W_]+)*")
FIGURE = re.compile(
    r"[$£€¥]\s?\d|\d\s?(%|percent|per cent|million|billion|times\b)"
    r"|\d,\d{3}\b|\b\d+ (in|out of) \d+",
    re.IGNORECASE,
)
CITATION = re.compile(r"\[\^?\d+\]|according to|\bsource:", re.IGNORECASE)
LONG_SENTENCE_WORDS = 30
QUOTED_CHARACTERS = 200

FLAGGED = {
    "guaranteed": "a promise that must be true in every case",
    "risk-free": "a promise that must be true in every case",
    "everyone knows": "leaves out whoever does not",
    "obviously": "belittles a reader who is new to it",
    "simply": "belittles a reader who finds it hard",
    "click here": "say where the link goes",
    "guys": "try “everyone” or “people”",
    "manpower": "try “staff” or “effort”",
    "chairman": "try “chair”",
    "housewife": "assumes who runs a home",
    "the elderly": "try “older people”",
    "the disabled": "try “disabled people”",
    "wheelchair-bound": "try “wheelchair user”",
    "normal people": "say who is meant",
    "crazy": "try “surprising”",
    "blacklist": "try “block list”",
}


@dataclass(frozen=True)
class Hints:
    words: int
    grade: float | None
    """The Flesch-Kincaid grade: the years of school that it takes to read the text."""
    long_sentences: list[str]
    flagged: list[tuple[str, str, str]]
    """The phrase, the advice, and the sentence that it is in."""
    unsourced: list[str]


def hints_on(page: Content, own_phrases: Mapping[str, str]) -> Hints:
    return hints_for(page.html, f"{page.title}\n{page.description}", own_phrases)


def hints_for(html: str, headings: str, own_phrases: Mapping[str, str]) -> Hints:
    """Work out the hints for a page.

    `headings` is text outside the body. A pipeline turns a phrase off with empty advice.
    """
    blocks = list(_blocks(html))
    sentences = [sentence for text, _ in blocks for sentence in SENTENCE_END.split(text)]
    words = [word for sentence in sentences for word in WORD.findall(sentence)]
    grade = None
    if words:
        syllables = sum(map(_syllables, words))
        grade = 0.39 * len(words) / len(sentences) + 11.8 * syllables / len(words) - 15.59
    body = " ".join(sentences)  # A derived description only repeats it.
    outside = [line for line in headings.splitlines() if line.rstrip("…") not in body]
    phrases = {**FLAGGED, **{phrase.lower(): advice for phrase, advice in own_phrases.items()}}
    return Hints(
        words=len(words),
        grade=None if grade is None else round(max(grade, 0), 1),
        long_sentences=[_quoted(s) for s in sentences if len(s.split()) > LONG_SENTENCE_WORDS],
        flagged=[
            (phrase, advice, _quoted(sentence))
            for sentence in [*outside, *sentences]
            for phrase, advice in phrases.items()
            if advice and phrase in sentence.lower() and _phrase(phrase).search(sentence)
        ],
        unsourced=[
            _quoted(sentence)
            for text, linked in blocks
            if not (linked or CITATION.search(text))
            for sentence in SENTENCE_END.split(text)
            if FIGURE.search(sentence)
        ],
    )


def places_of(hints: Hints, text: str) -> Iterator[tuple[Span, str]]:
    """Yield where the figures and the flagged phrases stand in a text, with the advice."""
    for sentence in dict.fromkeys(hints.unsourced):
        for span in find(text, sentence.removesuffix("…")):
            yield span, "A figure with no source"
    for phrase, advice in {phrase: advice for phrase, advice, _ in hints.flagged}.items():
        for found in _phrase(phrase).finditer(text):
            yield Span(*found.span()), f"Flagged: {advice}"


def _blocks(html: str) -> Iterator[tuple[str, bool]]:
    """Yield each innermost block's text, and whether it links to another site."""
    tree = LexborHTMLParser(html)
    tree.strip_tags(["pre", "code"])
    for node in tree.css(f":is({BLOCKS}):not(:has({BLOCKS}))"):
        if text := " ".join(node.text().split()):
            yield text, node.css_first("a[href^=http]") is not None


def _syllables(word: str) -> int:
    """Count a word's syllables: its groups of vowels, less a silent ending."""
    stem = re.sub(
        r"(?<=[^aeiouyl])e$|(?<=[^aeiouytd])ed$|(?<=[^aeiouysxzcgl])es$", "", word.lower()
    )
    return max(len(re.findall("[aeiouy]+", stem)), 1)


def _phrase(phrase: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(phrase)}(?!\w)", re.IGNORECASE)


def _quoted(sentence: str) -> str:
    return cut_at_word(sentence, QUOTED_CHARACTERS)
