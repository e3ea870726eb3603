"""Turns a row as it was written into the source that is stored.

Release 0.1 stored rows as they were written, and a page from then is compared that way.
"""

import re

from jobs.content import details, markdown
from jobs.content.encoded import decoded, without_entities
from jobs.content.passages import one_line, shown
from jobs.pipelines.schema import PipelineDefinition
from jobs.values import Fields, Value, as_text, is_blank

TITLES = ("title", "seo_title")
PLAIN_TEXT = (
    "description",
    *(n for d in ("author", "categories", "tags") for n in details.NAMES[d]),
)
WOOCOMMERCE_TEXTS = ("description", "short_description", "body")  # It writes a line end as \n.
HEADING = re.compile(r"\s*+(?:<h1[\s>](?s:.*?)</h1>|#[ \t].*|.+\n=+[ \t]*$)", re.I | re.M)


def decoded_fields(fields: Fields, pipeline: PipelineDefinition) -> dict[str, Value]:
    found = dict(fields)
    if "_file" in found and "by" in found and not details.one("author", found):
        found["author"] = found["by"]
    for name in (*TITLES, *PLAIN_TEXT):
        if name in found:
            found[name] = _decoded(found[name], is_a_title=name in TITLES)
    for name in found:
        if isinstance(text := found[name], str):
            text = text.replace('href="__GHOST_URL__/', 'href="/')
            is_escaped = "visibility_in_catalog" in found and name in WOOCOMMERCE_TEXTS
            found[name] = re.sub(r"(?<!\\)\n?\\n", "\n", text) if is_escaped else text
    body, title = found.get("body"), " ".join(as_text(found.get("title")).split())
    if isinstance(body, str) and "title" not in pipeline.templates:
        heading, rest = _opening_heading(body)
        if heading and (is_blank(title) or title == heading):  # The layout shows the title.
            found |= {"title": heading, "body": rest}
    return found


def _decoded(value: Value, *, is_a_title: bool) -> Value:
    if isinstance(value, list):
        return [_decoded(item, is_a_title=is_a_title) for item in value]
    if not isinstance(value, str):
        return value
    return decoded(value) if is_a_title else without_entities(value)


def _opening_heading(body: str) -> tuple[str, str]:
    """Return the words of the top-level heading that a text starts with, and the rest of it.

    A heading with a link, an image or a note in it is more than a title, and stays where it is.
    """
    found = HEADING.match(body)
    html = markdown.to_html(found[0]) if found else ""
    if not (found and html.startswith("<h1")) or re.search(r"<(?:a|img) |\[\^", html):
        return "", body
    return one_line(shown(html)), body[found.end() :].lstrip("\n")
