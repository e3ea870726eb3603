"""Turns a page's fields into what readers get. Reviewers and `preflight` see the same."""

import re
from collections.abc import Mapping
from dataclasses import replace
from html import escape, unescape

from jobs.content import details, images, indexing, markdown, paths, shortcodes
from jobs.content.fields import COPIED_IMAGES, IMAGES, MOVED_LINKS, PASSAGES, STRUCTURED_DATA
from jobs.content.style import Style
from jobs.sdk import Connector, Content
from jobs.sdk.documents import SEO_FIELDS
from jobs.values import Fields, as_text, is_web_address

TEXT_FIELDS = ("title", "description", "body", "canonical", "robots", *details.FIELDS)
MADE_BY_ADDED_STEPS = (STRUCTURED_DATA, COPIED_IMAGES)
FIELDS = (
    *TEXT_FIELDS,
    *indexing.FIELDS,
    *MADE_BY_ADDED_STEPS,
    IMAGES,
    MOVED_LINKS,
    PASSAGES,
    "_file",
)
LINKS_START = '<aside class="related-pages">'
PASSAGE_START = '<aside class="fixed-passage">'
ADDED = re.compile(f"(?:{LINKS_START}|{PASSAGE_START}).*?</aside>", re.DOTALL)
LINK = re.compile('<li><a href="(.*?)">(.*?)</a></li>', re.DOTALL)


def render(fields: Fields, path: str, site: Connector, style: Style) -> Content:
    url, imported, frames = site.url_for(path), images.imported(fields), style.get("frames", [])
    allowed, seo = style.get("shortcodes", []), style.get("seo", False)
    html = markdown.to_html(shortcodes.protected(as_text(fields.get("body")), allowed), frames)
    image = details.one("image", fields)
    named = [image, *images.references(html)]
    used = images.uploaded(named) | {name: imported[name] for name in named if name in imported}
    html = images.readdressed(html, {name: site.url_for(file) for name, file in used.items()})
    for new, _, href in (entry.partition(" ") for entry in fields.get(MOVED_LINKS, [])):
        html = html.replace(f'href="{escape(href, quote=False)}"', f'href="{escape(new)}"')
    links = _links(fields, style)
    passages = (shortcodes.protected(text, allowed) for text in fields.get(PASSAGES, ["", ""]))
    before, after = (_passage(text, frames) for text in passages)
    canonical = indexing.canonical_url(fields.get("canonical"), site)
    is_original = not canonical or canonical == site.address_for(path, fields)
    return Content(
        path=path,
        url=url,
        title=" ".join(as_text(fields.get("title")).split()),
        description=" ".join(as_text(fields.get("description")).split()),
        canonical=url if is_original else canonical,
        robots=indexing.robots_of(fields, style),
        language=style["language"],
        html=before + html + after + _links_html(links, style),
        date=details.date_of(fields),
        author=details.one("author", fields),
        categories=details.many("categories", fields),
        tags=details.many("tags", fields),
        post_type=details.one("post_type", fields).lower(),
        image=_whole_url(used.get(image, image), site),
        images=sorted(set(used.values())),
        aliases=paths.aliases_of(details.many("aliases", fields), path, site.base_url)[0],
        links=list(links),
        redirect_to=_whole_url(details.one("redirect_to", fields), site),
        structured_data=as_text(fields.get(STRUCTURED_DATA)),
        layout_version=site.layout_version,
        seo_title=" ".join(as_text(fields.get("seo_title")).split()) if seo else "",
        image_alt=details.image_alt(fields) if seo and image else "",
        site_fields={key: fields.get(name) for key, name in style.get("site_fields", {}).items()},
        seo_fields=list(SEO_FIELDS) if seo and site.has_seo_fields else [],
        shortcodes=allowed,
    )


def without_additions(html: str) -> str:
    """Remove the passages and links that rendering added, and would otherwise add a second time."""
    return ADDED.sub("", html).strip() if ADDED.search(html) else html


def hidden(content: Content, visibility: str) -> Content:
    """Return the same page, unlisted or withdrawn."""
    robots = indexing.with_noindex(content.robots)
    return replace(content, robots=robots, withdrawn=visibility == "withdrawn")


def relinked(content: Content, changes: Mapping[str, str]) -> Content:
    """Return the page with some related links led to other URLs, or left out where that is ""."""
    text, start, rest = content.html.rpartition(LINKS_START)
    if not start:
        return content
    heading = rest.partition("<ul>")[0].removeprefix("\n")
    links: dict[str, str] = {}
    for href, title in LINK.findall(rest):
        url = unescape(href)
        if new := changes.get(url, url):
            links.setdefault(new, unescape(title))
    return replace(content, html=text + _links_aside(links, heading), links=list(links))


def _passage(text: str, frames: list[str]) -> str:
    """Render a passage apart from the page's text, so nothing left open there can swallow it."""
    return text and f"{PASSAGE_START}\n{markdown.to_html(text, frames)}</aside>\n"


def _whole_url(reference: str, site: Connector) -> str:
    on_site = reference.startswith("/") and not reference.startswith("//")
    url = site.base_url + reference if on_site else reference
    return url if is_web_address(url) else ""


def _links(fields: Fields, style: Style) -> dict[str, str]:
    """Map each link's URL to its title. `link` writes each as its URL, a space and its title."""
    entries = fields.get("links") if style["links_heading"] is not None else []
    pairs = (
        as_text(each).partition(" ") for each in (entries if isinstance(entries, list) else [])
    )
    return {url: title for url, _, title in pairs if is_web_address(url)}


def _links_html(links: dict[str, str], style: Style) -> str:
    heading = f"<h2>{escape(style['links_heading'])}</h2>\n" if style["links_heading"] else ""
    return _links_aside(links, heading)


def _links_aside(links: dict[str, str], heading: str) -> str:
    items = "".join(f'<li><a href="{escape(u)}">{escape(t)}</a></li>\n' for u, t in links.items())
    return f"{LINKS_START}\n{heading}<ul>\n{items}</ul>\n</aside>\n" if links else ""
