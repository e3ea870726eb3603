"""The words of something that was downloaded."""

import re
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser

from jobs.values import clean_text
from jobs.web.download import Download

HTML = ("text/html", "application/xhtml+xml", "")
PLAIN = ("application/json", "application/xml")
DECLARED = re.compile(rb"""<meta[^>]+charset=["']?([\w-]+)""", re.IGNORECASE)
NOT_THE_TEXT = "script, style, template, noscript, svg, nav, body > header, body > footer, [hidden]"


def title_and_text(found: Download) -> tuple[str, str]:
    """Both are empty for what is not text, such as a PDF."""
    is_html = found.media_type in HTML and not found.body.startswith(b"%PDF")
    if not (is_html or found.media_type.startswith("text/") or found.media_type in PLAIN):
        return "", ""
    if not is_html:
        return "", _tidy(_decoded(found))
    tree = LexborHTMLParser(_decoded(found))
    heading = tree.css_first("title")
    title = heading.text() if heading else ""
    for node in reversed(tree.css(NOT_THE_TEXT)):
        node.decompose()
    main = tree.css_first("main") or tree.body
    return _tidy(title), _tidy(main.text(separator=" ") if main else "")


def _decoded(found: Download) -> str:
    declared = DECLARED.search(found.body[:2048])
    for charset in filter(None, [found.charset, declared and declared[1].decode(), "utf-8-sig"]):
        with suppress(LookupError, ValueError):
            return found.body.decode(charset)
    return found.body.decode("cp1252", errors="replace")


def _tidy(text: str) -> str:
    return clean_text(" ".join(text.split()))
