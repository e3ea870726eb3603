"""A page as readers will see it, for a frame in which no script runs."""

from collections.abc import Mapping, Sequence
from html import escape
from urllib.parse import quote

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString

from jobs.content import images
from jobs.content.passages import Mark, marked, shown
from jobs.sdk import Content


def reader_html(page: Content, marks: Mapping[str, Sequence[Mark]] | None = None) -> SafeString:
    """Render a page as readers will see it, with `marks` in its title and its body.

    Imported images come from the console, since the site does not have them yet.
    """
    html, featured, site = page.html, "", page.url.removesuffix(quote(page.path))
    for path in page.images:
        own = reverse("image", args=[images.digest_in(path)])
        featured = own if page.image == site + path and page.image not in html else featured
        html = html.replace(f'src="{site}{path}"', f'src="{own}"')
    title = escape(page.title)
    if marks:
        title = marked(title, page.title, marks.get("title", ()))
        html = marked(html, shown(html), marks.get("body", ()))
    byline = list(filter(None, [page.date[:10], page.author, *page.categories, *page.tags]))
    context = {"page": page, "title": title, "html": html, "featured": featured, "byline": byline}
    return render_to_string("console/job/reader.html", context)
