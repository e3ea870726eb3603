"""The words of something that was downloaded."""

from selectolax.lexbor import LexborHTMLParser

from jobs.nesting import within_limits
from jobs.text import decode_page
from jobs.values import clean_text
from jobs.web.download import Download

HTML = ("text/html", "application/xhtml+xml", "")
PLAIN = ("application/json", "application/xml")
NOT_THE_TEXT = "script, style, template, noscript, svg, nav, body > header, body > footer, [hidden]"


def title_and_text(found: Download) -> tuple[str, str]:
    """Both are empty for what is not text, such as a PDF."""
    is_html = found.media_type in HTML and not found.body.startswith(b"%PDF")
    if not (is_html or found.media_type.startswith("text/") or found.media_type in PLAIN):
        return "", ""
    text = decode_page(found.body, found.charset)
    if not is_html:
        return "", _tidy(text)
    tree = LexborHTMLParser(within_limits(text))
    heading = tree.css_first("title")
    title = heading.text() if heading else ""
    for node in reversed(tree.css(NOT_THE_TEXT)):
        node.decompose()
    main = tree.css_first("main") or tree.body
    return _tidy(title), _tidy(main.text(separator=" ") if main else "")


def _tidy(text: str) -> str:
    return clean_text(" ".join(text.split()))
