"""Finds template calls that another generator would have expanded, outside code."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from jobs.content.markdown import cut_at_word, lines_of, parsed

OPENER = re.compile(r"(?<!\\)\{[{%]")
CLOSERS = {"{{": "}}", "{%": "%}"}
BACKTICKS = re.compile(r"(?<![\\`])`+")
HIDDEN_OPENER = re.compile(r"<!--|<(pre|code|kbd|samp|tt|script|style)(?=[\s>])", re.IGNORECASE)
MDX = re.compile(
    r"""^import\s.*['"];?$|^export\s+(?:const|default|function|let)\b.*|<[A-Z][\w.]*(?=[\s/>])|\{/\*""",
    re.M,
)
SHOWN_CHARACTERS = 60


@dataclass(frozen=True)
class Leftover:
    call: str
    line: int


def find_leftovers(markdown: str) -> Iterator[Leftover]:
    if not OPENER.search(markdown):
        return
    prose = without_code(markdown)
    last_closer = {opener: markdown.rfind(closer) for opener, closer in CLOSERS.items()}
    position, line = 0, 1
    for found in OPENER.finditer(prose):
        start = found.start()
        if start > last_closer[found[0]]:
            continue
        line += markdown.count("\n", position, start)
        position = start
        rest_of_line = markdown[start : start + 2 * SHOWN_CHARACTERS].partition("\n")[0]
        call, closer, _ = rest_of_line.partition(CLOSERS[found[0]])
        yield Leftover(cut_at_word(call + (closer or "…"), SHOWN_CHARACTERS), line)


def find_mdx(markdown: str) -> Iterator[Leftover]:
    for found in MDX.finditer(without_code(markdown)):
        yield Leftover(
            cut_at_word(found[0], SHOWN_CHARACTERS), markdown.count("\n", 0, found.start()) + 1
        )


def without_code(markdown: str) -> str:
    """Return a text of the same length, with spaces where there was code."""
    return _without_html_code(without_markdown_code(markdown))


def _blank(text: str) -> str:
    """Put spaces in the place of everything but line ends, so that positions hold."""
    return re.sub("[^\n]", " ", text)


def without_markdown_code(markdown: str) -> str:
    lines = lines_of(markdown)
    for token in parsed(markdown).tokens:
        if token.map and token.type in ("fence", "code_block", "inline"):
            first, end = token.map
            block = "\n".join(lines[first:end])
            hidden = _without_code_spans(block) if token.type == "inline" else _blank(block)
            lines[first:end] = hidden.split("\n")
    return "\n".join(lines)


def _without_code_spans(block: str) -> str:
    return _hide(block, BACKTICKS, lambda opener: f"(?<!`){opener[0]}(?!`)")


def _without_html_code(text: str) -> str:
    return _hide(text, HIDDEN_OPENER, lambda tag: f"</{tag[1].lower()}" if tag[1] else "-->")


def _hide(text: str, openers: re.Pattern[str], closer_of: Callable[[re.Match[str]], str]) -> str:
    """Blank everything from each opener to its closer. An opener without one is plain text."""
    kept, position = [], 0
    unclosed: set[str] = set()  # Searching for each again would take quadratic time.
    while opener := openers.search(text, position):
        pattern = closer_of(opener)
        closer = pattern not in unclosed and re.compile(pattern, re.I).search(text, opener.end())
        if closer:
            kept += [text[position : opener.start()], _blank(text[opener.start() : closer.end()])]
        else:
            unclosed.add(pattern)
            kept.append(text[position : opener.end()])
        position = (closer or opener).end()
    return "".join(kept) + text[position:]
