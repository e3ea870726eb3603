"""Finds what a text holds that readers would not get as its author meant it."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from html.parser import HTMLParser
from itertools import accumulate
from urllib.parse import unquote

from markdown_it.rules_block.table import escapedSplit

from jobs.content import sanitiser
from jobs.content.leftovers import SHOWN_CHARACTERS, without_code, without_markdown_code
from jobs.content.markdown import Parsed, cut_at_word, lines_of, parsed

MISSED = {
    "iframe": "a frame",
    "form": "a form",
    "button": "a button",
    **dict.fromkeys(["input", "select", "textarea"], "a form's field"),
    **dict.fromkeys(["object", "embed", "applet", "frameset", "frame"], "an embedded object"),
    **dict.fromkeys(["svg", "canvas"], "a drawing"),
    "math": "a formula",
}
NOT_MISSED = {
    *("script", "style", "noscript", "noembed", "noframes", "template", "title", "meta", "link"),
    *("html", "head", "body", "base", "main", "label", "nobr", "blink", "marquee", "param"),
    *("fieldset", "legend", "output", "menu", "dialog", "search", "slot"),
}
HOLD_OTHERS = {*sanitiser.WITH_THEIR_CONTENT, "iframe", "form", "object"}
RUN_SCRIPT = ("javascript", "vbscript")
SHORTCODE = re.compile(
    r"(?<![\\\[\w\]!])\[(?:(?:gallery|playlist|audio|video|toc|caption)(?!\]\[)\s*/?"
    r"|[a-z][\w-]*(?:\s+[\w-]+=[^\[\]\n]+|\s*/)|(?P<bare>[a-z][\w-]*)(?:[\s=][^\[\]\n]*)?)\](?![(:])"
    r"|\{:{1,2}\s*(?:toc|comment|nomarkdown|options)\b[^{}\n]*\}"
    r"|<!--\s*wp:[\w/-][^\n<>]*/-->",
    re.IGNORECASE,
)
MARKDOWN_LINK = re.compile(r"\[[^\[\]\n]*\]\([^()\s]+\)")
RAW_TAG, UNCLOSED_CALL = re.compile(r"\{%-? ?raw ?-?%\}"), re.compile(r"(?<!\\)\{\{ ?\w+")
DEFINED = re.compile(r"^ {0,3}\[\^([^\]\s]+)\]:", re.MULTILINE)
EMBED_BLOCK = re.compile(r"<!--\s*wp:(?:core-)?embed\b")
FOOTNOTE = re.compile(r"(?<!\\)\[\^([^\[\]\s]+)\]")


@dataclass(frozen=True)
class Loss:
    said: str
    line: int = 0
    is_missed: bool = False
    """A reader would notice, so it stops the job. The others are warnings."""


@lru_cache(maxsize=4)
def losses_in(markdown: str, frames: tuple[str, ...]) -> list[Loss]:
    text, scanner = parsed(markdown), _Scanner(frames)
    if text.fault:
        return []
    if re.search(r"<|\]\(|\]:|\{", markdown):
        scanner.scan(text)
    found = [*scanner.losses(), *_cells(markdown, text), *_shortcodes(markdown)]
    found += [*_printed(markdown, text), *_embeds(markdown)]
    return sorted(
        dict.fromkeys([*found, *_definitions(markdown, text)]), key=lambda each: each.line
    )


def _missed(line: int, what: str) -> Loss:
    return Loss(f"Line {line} has {what}.", line, is_missed=True)


def _short(text: str) -> str:
    return cut_at_word(" ".join(text.split()), 2 * SHOWN_CHARACTERS)


class _Scanner(HTMLParser):
    """Reads the HTML before it is sanitised, and knows which line of the text each part is from."""

    CDATA_CONTENT_ELEMENTS = ("script", "style", "iframe", "noscript", "textarea", "title")  # type: ignore[misc]

    def __init__(self, frames: Collection[str]) -> None:
        super().__init__()
        self.frames = frames
        self.found: list[Loss] = []
        self.dropped: dict[str, int] = {}
        self.anchors, self.jumps = {"", "top"}, dict[str, int]()
        self.within: tuple[str, int] | None = None

    def scan(self, text: Parsed) -> None:
        self.html = "".join(text.pieces)
        self.line_starts = [0, *accumulate(len(line) + 1 for line in self.html.split("\n"))]
        self.piece_starts = [0, *accumulate(map(len, text.pieces))]
        first_lines = (token.map[0] + 1 if token.map else 0 for token in text.tokens)
        self.first_lines: list[int] = list(accumulate(first_lines, _or_the_last))
        self.feed(self.html)
        if self.within and self.within[0] not in ("form", "object"):
            self.found.append(_missed(self.within[1], _never_closed(f"<{self.within[0]}>")))
        elif self.rawdata.startswith("<"):
            self.found.append(_missed(self.line, _never_closed(_short(self.rawdata)[:20])))

    def losses(self) -> Iterator[Loss]:
        yield from self.found
        if self.dropped:
            named = ", ".join(f"{what} (line {line})" for what, line in self.dropped.items())
            yield Loss(f"This markup is left out: {cut_at_word(named, 1000)}.")
        for anchor, line in self.jumps.items():
            if anchor not in self.anchors:
                yield Loss(
                    f"Line {line} links to #{_short(anchor)}, which is not in the page.", line
                )

    @property
    def line(self) -> int:
        row, column = self.getpos()
        at = self.line_starts[row - 1] + column
        piece = min(bisect_right(self.piece_starts, at), len(self.first_lines)) - 1
        return (
            self.first_lines[piece] + row - bisect_right(self.line_starts, self.piece_starts[piece])
        )

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self.within and (self.within[0] != "form" or tag in (*MISSED, "option", "label")):
            return
        attributes = dict(reversed(attrs))  # Of two with one name, browsers take the first.
        if tag in HOLD_OTHERS and not self.within:
            self.within = tag, self.line
        if sanitiser.keeps_element(tag, attributes, self.frames):
            self._look_at(tag, {name: value or "" for name, value in attributes.items()})
            return
        address = attributes.get("src") or attributes.get("data") or attributes.get("action") or ""
        where = f" from {_short(address)}" if address and tag != "form" else ""
        if tag in MISSED:
            why = (
                "whose host the pipeline does not allow" if tag == "iframe" else "which is left out"
            )
            self.found.append(_missed(self.line, f"{MISSED[tag]} (<{tag}>){where}, {why}"))
        elif tag in NOT_MISSED or ":" in tag:  # The latter are a word processor's.
            self.dropped.setdefault(f"<{tag}>{where}", self.line)
        else:
            written = _short(self.get_starttag_text() or "")
            advice = "which is no HTML that can be published. If it is text, put it in `backticks`"
            self.found.append(_missed(self.line, f"{written}, {advice}"))

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        """Take "/>" to close only what browsers do."""
        self.handle_starttag(tag, attrs)
        if tag in ("svg", "math"):
            self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if self.within and self.within[0] == tag:
            self.within = None

    def handle_pi(self, data: str) -> None:
        if not (self.within or data.startswith("xml")):
            self.found.append(_missed(self.line, f"the code <?{_short(data)}>, which is left out"))

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        try:
            return super().parse_marked_section(i, report)
        except AssertionError:  # Browsers read an unknown <![…]> as a comment.
            return self.parse_bogus_comment(i)

    def unknown_decl(self, data: str) -> None:
        if not self.within and data.startswith("CDATA"):
            self.found.append(_missed(self.line, "a CDATA section, which is left out"))

    def _look_at(self, tag: str, attributes: dict[str, str]) -> None:
        self.anchors |= {attributes.get("id", ""), attributes.get("name", "")}
        if (href := attributes.get("href", "")).startswith("#"):
            self.jumps.setdefault(unquote(href[1:]), self.line)
        is_lazy = any(name.startswith("data-") and "src" in name for name in attributes)
        if is_lazy and attributes.get("src", "data:").startswith("data:") and tag != "div":
            self.found.append(_missed(self.line, f"an <{tag}> that only a script would load"))
        for name, value in attributes.items():
            if "</" in value and "\n" in value:
                self.found.append(_missed(self.line, _never_closed(f"the quote of {name}=")))
            elif name == "style" and sanitiser.keeps_attribute(tag, name, value):
                properties = re.findall(r"(?:^|;)\s*([\w-]+)\s*:", value.lower())
                for each in (each for each in properties if each not in sanitiser.STYLES):
                    self.dropped.setdefault(f"the style {each}", self.line)
            elif not sanitiser.keeps_attribute(tag, name, value):
                self._note_dropped(tag, name, value)

    def _note_dropped(self, tag: str, name: str, value: str) -> None:
        scheme = sanitiser.scheme_of(value) if name in sanitiser.ADDRESSES else ""
        if scheme and scheme not in RUN_SCRIPT:
            what = f"the address {_short(value)} in <{tag}>, whose kind cannot be published"
            self.found.append(_missed(self.line, what))
        else:
            self.dropped.setdefault(f"a {scheme}: address" if scheme else f"{name}=", self.line)


def _or_the_last(last: int, own: int) -> int:
    return own or last


def _never_closed(what: str) -> str:
    return f"{what} that is never closed, so the text after it would be lost"


def _cells(markdown: str, text: Parsed) -> Iterator[Loss]:
    """Yield the rows of a table that have more cells than its header, where Markdown drops them."""
    lines, width = lines_of(markdown), 0
    for token in text.tokens:
        width = 0 if token.type == "table_open" else width + (token.type == "th_open")
        if token.type == "tr_open" and width and token.map:
            row = lines[token.map[0]].lstrip("> \t").removeprefix("|")
            if extra := " | ".join(filter(None, map(str.strip, escapedSplit(row)[width:]))):
                what = f"more cells than its table has columns, so “{_short(extra)}” is left out"
                yield _missed(token.map[0] + 1, what)


def _shortcodes(markdown: str) -> Iterator[Loss]:
    if not SHORTCODE.search(markdown):
        return
    prose, line, last = without_code(re.sub(r"<!--(?=\s*wp:)", "<!- ", markdown)), 1, 0
    closed = set(re.findall(r"\[/([\w-]+)\]", prose.lower()))
    for found in SHORTCODE.finditer(markdown):
        start = found.start()
        if prose[start] == " " or (found["bare"] and found["bare"].lower() not in closed):
            continue
        line, last = line + markdown.count("\n", last, start), start
        fate = "is left out" if found[0][0] == "<" else "readers would see as it is"
        yield _missed(line, f"the shortcode {_short(found[0])}, which {fate}")


def _embeds(markdown: str) -> Iterator[Loss]:
    prose = without_markdown_code(markdown) if "wp:" in markdown else ""
    for found in EMBED_BLOCK.finditer(prose):
        line = markdown.count("\n", 0, found.start()) + 1
        yield _missed(line, "an embed of WordPress's, of which readers would see only the address")


def _printed(markdown: str, text: Parsed) -> Iterator[Loss]:
    """Yield the first place of each kind where syntax is likely to be printed by mistake."""
    blocks = (each for each in text.tokens if each.type == "html_block" and "](" in each.content)
    for token in blocks:
        if token.map and (found := MARKDOWN_LINK.search(without_code(token.content))):
            line = token.map[0] + token.content.count("\n", 0, found.start()) + 1
            advice = "so it is printed as it is. Put a blank line between it and the tag"
            yield Loss(f"Line {line} has Markdown inside HTML, {advice}.", line)
            break
    for pattern in (RAW_TAG, UNCLOSED_CALL) if "{" in markdown else ():
        searched = without_code(markdown) if pattern is UNCLOSED_CALL else markdown
        start = markdown.rfind("}}") + 1 if pattern is UNCLOSED_CALL else 0
        if found := pattern.search(searched, start):
            line = markdown.count("\n", 0, found.start()) + 1
            yield Loss(f"Line {line} has {found[0]}, which is printed as it is.", line)


def _definitions(markdown: str, text: Parsed) -> Iterator[Loss]:
    notes = text.definitions.get("footnotes", {}).get("refs", {})
    for label in (label[1:] for label, number in notes.items() if number < 0):
        yield Loss(f"The footnote [^{label}] is left out, since nothing refers to it.")
    for label, times in Counter(DEFINED.findall(without_code(markdown)) if notes else ()).items():
        if times > 1:
            yield Loss(f"The footnote [^{label}] is defined twice, and only the last is shown.")
    for label in FOOTNOTE.findall(without_code(markdown)) if "[^" in markdown else ():
        if f":{label}" not in notes:
            yield Loss(f"There is no footnote [^{label}], so its marker is printed.")
    html = "".join(text.pieces)
    for label, defined in text.definitions.get("references", {}).items():
        if f'="{escape(defined["href"], quote=False)}"' not in html:
            line = defined["map"][0] + 1
            written = f"[{label.lower()}]: {defined['href']}"
            yield Loss(f"Line {line} defines a link that is not used: {_short(written)}", line)
