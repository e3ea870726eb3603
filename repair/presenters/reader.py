"""A page as readers will see it, for a frame in which no script runs."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from urllib.parse import quote

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString

from jobs.content import images
from jobs.content.passages import TAG, Mark, marked, shown
from jobs.sdk import Content

FRAME = re.compile(
    r'<iframe(?:(?: [\w-]+="[^"]*")*? src="([^"]*)")?(?: [\w-]+="[^"]*")*>.*?</iframe>', re.S
)
STYLE = re.compile(r' style="[^"]*"')


def reader_html(page: Content, marks: Mapping[str, Sequence[Mark]] | None = None) -> SafeString:
    """Render a page as readers will see it, with `marks` in its title and its body.

    Imported images come from the console, since the site does not have them yet.
    """
    site = page.url.removesuffix(quote(page.path))
    own = {site + path: reverse("image", args=[images.digest_in(path)]) for path in page.images}
    featured = "" if page.image in page.html else own.get(page.image, "")
    html = FRAME.sub(r'<span data-frame="\1"></span>', images.readdressed(page.html, own))
    if marks is None:  # It goes into a page of the console, whose policy allows no inline style.
        html = TAG.sub(lambda tag: STYLE.sub("", tag[0]), html)
    title = escape(page.title)
    if marks:
        title = marked(title, page.title, marks.get("title", ()))
        html = marked(html, shown(html), marks.get("body", ()))
    byline = list(filter(None, [page.date[:10], page.author, *page.categories, *page.tags]))
    context = {"page": page, "title": title, "html": html, "featured": featured, "byline": byline}
    return render_to_string("console/job/reader.html", context)
