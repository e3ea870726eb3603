"""What a search engine gets from a WordPress site."""

from string import punctuation
from urllib.parse import quote

from tests.support.pages import parse


def head_of(wordpress, url):
    """Return a page's title, description and canonical, and whether it says noindex."""
    reply = wordpress.visit(url)
    assert reply.status_code == 200
    page = parse(reply)

    def only(selector, attribute):
        values = [node.attrs[attribute] for node in page.css(f"head {selector}")]
        assert len(values) < 2, values
        return "".join(values)

    [title] = page.css("head title")
    return {
        "title": title.text(),
        "description": only("meta[name=description]", "content"),
        "canonical": quote(only("link[rel=canonical]", "href"), safe=punctuation),
        "noindex": "noindex" in only("meta[name=robots]", "content"),
    }


def sitemap_of(wordpress, post_type):
    """Return the text of the sitemap that WordPress or an SEO plugin has for a type."""
    addresses = (f"/wp-sitemap-posts-{post_type}-1.xml", f"/{post_type}-sitemap.xml")
    replies = (wordpress.visit(address) for address in addresses)
    return "".join(reply.text for reply in replies if "<urlset" in reply.text)


def warnings_of(job):
    return [warning for attempt in job.attempts.all() for warning in attempt.warnings]
