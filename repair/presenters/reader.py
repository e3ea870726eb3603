"""A page as readers will see it, for a frame in which no script runs."""

from urllib.parse import quote

from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString

from jobs.content import images
from jobs.sdk import Content


def reader_html(page: Content) -> SafeString:
    """Render a page as readers will see it.

    Imported images come from the console, since the site does not have them yet.
    """
    html, featured, site = page.html, "", page.url.removesuffix(quote(page.path))
    for path in page.images:
        own = reverse("image", args=[images.digest_in(path)])
        featured = own if page.image == site + path and page.image not in html else featured
        html = html.replace(f'src="{site}{path}"', f'src="{own}"')
    byline = list(filter(None, [page.date[:10], page.author, *page.categories, *page.tags]))
    context = {"page": page, "html": html, "featured": featured, "byline": byline}
    return render_to_string("console/job/reader.html", context)
