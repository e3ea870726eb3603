"""What is live, and a window on static sites, whose own address need not answer yet."""

from pathlib import Path

from csp.constants import NONE, SELF, UNSAFE_INLINE
from csp.decorators import csp
from django.db.models import Count, Q
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_safe
from selectolax.lexbor import LexborHTMLParser

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.models import Site
from jobs.models.page import LIVE
from jobs.pipelines.bound import connector_for
from jobs.publishing.sitemaps import INDEX
from repair.paging import slice_of
from repair.views.guards import requires

# The folder may hold anything, and it is served from the console's own origin.
NO_SCRIPTS = {
    "sandbox": ["allow-same-origin"],
    "default-src": [NONE],
    "style-src": [SELF, UNSAFE_INLINE],
    "img-src": [SELF, "https:", "data:"],
}


@require_safe
@requires(Ability.VIEW)
def index(request: HttpRequest, actor: Actor) -> HttpResponse:
    live = Count("pages", filter=Q(pages__visibility__in=LIVE))
    sites = Site.objects.annotate(live=live, total=Count("pages")).order_by("name")
    return render(request, "console/sites.html", {"sites": sites})


@require_safe
@requires(Ability.VIEW)
def pages(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    site = get_object_or_404(Site, name=name)
    folder = connector_for(site.name, site.definition).folder
    live = site.pages.filter(visibility__in=LIVE).defer("source")
    context = {
        "site": site,
        "has_sitemap": folder and (folder / INDEX).exists(),
        "slice": slice_of(live, ["-modified_at", "-id"], request.GET.get("after", "")),
    }
    return render(request, "console/site.html", context)


@csp(NO_SCRIPTS)
@require_safe
@requires(Ability.VIEW)
def file(request: HttpRequest, actor: Actor, name: str, path: str = "") -> HttpResponseBase:
    site = get_object_or_404(Site, name=name)
    found = _find(connector_for(site.name, site.definition).folder, path)
    if found.suffix != ".html":
        return FileResponse(found.open("rb"))
    root = reverse("site_file", args=[name])
    return HttpResponse(_relinked(found.read_text("utf-8", "replace"), site.base_url, root))


def _find(folder: Path | None, path: str) -> Path:
    if folder and not any(part.startswith(".") for part in path.split("/")):
        try:
            found = folder / path
            found = (found / "index.html" if found.is_dir() else found).resolve()
            if found.is_relative_to(folder) and found.is_file():
                return found
        except (OSError, ValueError):
            pass  # Too long a name, or a NUL in it.
    raise Http404("The site has no such page.")


def _relinked(html: str, base_url: str, root: str) -> str:
    """Keep links and redirects within the site inside this window."""
    tree = LexborHTMLParser(html)
    for selector, name in [("a[href]", "href"), ("img[src]", "src")]:
        for node in tree.css(selector):
            target = (node.attrs[name] or "").removeprefix(base_url)
            if target.startswith("/") and not target.startswith("//"):
                node.attrs[name] = root + target[1:]
    for node in tree.css("meta[http-equiv=refresh]"):
        node.decompose()  # The sandbox blocks it; the page has the same address as a link.
    return tree.html or ""
