"""Puts a page into the site's layout. Mendery writes the head, so no layout can get that wrong."""

import json
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path

from django.conf import settings
from django.template import Context, Engine, Template
from django.template.loader import render_to_string
from django.utils.safestring import mark_safe

from jobs.content import markup
from jobs.sdk import Content

SAMPLE_URL = "https://site.example/a/"
SAMPLE = Content("/a/", SAMPLE_URL, "Title", "Text.", SAMPLE_URL, "index", "en", "<p>Text.</p>")
# So that no value can close the script element.
JSON_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&"}


@cache
def default() -> str:
    return Path(settings.ASSETS, "templates/site/layout.html").read_text("utf-8")


def checked(source: str) -> str:
    try:
        html = page_html(source, SAMPLE, "0 0 page", {"title": "Site", "url": SAMPLE_URL})
    except Exception as error:
        raise ValueError(f"cannot be rendered: {error}") from error
    for fault in markup.head_faults(html, SAMPLE):
        raise ValueError(f"needs {{{{ head }}}} in its head and {{{{ content }}}}. {fault[:-1]}")
    return source


def page_html(source: str, page: Content, marker: str, site: dict[str, str]) -> str:
    known = {"page": page, "site": site}
    items = [_structured_data(page), *json.loads(page.structured_data or "[]")]
    data = [mark_safe(json.dumps(i, ensure_ascii=False).translate(JSON_ESCAPES)) for i in items]
    head = render_to_string("site/head.html", known | {"marker": marker, "structured_data": data})
    date = datetime.fromisoformat(page.date) if page.date else None
    parts = {"head": mark_safe(head.strip()), "content": mark_safe(page.html), "date": date}
    return _compiled(source).render(Context(known | parts))


@lru_cache(maxsize=32)
def _compiled(source: str) -> Template:
    return Engine().from_string(source)


def _structured_data(page: Content) -> dict[str, object]:
    facts: dict[str, object] = {
        "@context": "https://schema.org",
        "@type": "Article" if page.date else "WebPage",
        "headline" if page.date else "name": page.title,
        "description": page.description,
        "url": page.canonical,
        "inLanguage": page.language,
        "datePublished": page.date,
        "author": page.author and {"@type": "Person", "name": page.author},
        "image": page.image,
        "keywords": page.tags,
    }
    return {name: value for name, value in facts.items() if value}
