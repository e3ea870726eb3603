"""Sites, their inventories, and a window on static ones, whose own address need not answer."""

from pathlib import Path

from csp.constants import NONE, SELF, UNSAFE_INLINE
from csp.decorators import csp
from django.contrib import messages
from django.db.models import Count, Q
from django.http import (
    FileResponse,
    Http404,
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    StreamingHttpResponse,
)
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe
from selectolax.lexbor import LexborHTMLParser

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Site
from jobs.models.page import LIVE
from jobs.pipelines.bound import connector_for
from jobs.publishing.sitemaps import INDEX
from repair.actions.adopt import adopt_posts, matching
from repair.actions.read_inventory import read_inventory
from repair.export import redirects_csv
from repair.lookups import pipeline_named
from repair.paging import slice_of
from repair.views.common import csv_download, status_after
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


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def show(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    site, refusal = get_object_or_404(Site, name=name), None
    if request.method == "POST":
        actor.require(Ability.REPAIR)
        try:
            messages.success(request, _act(request, actor, site))
            return redirect(request.get_full_path())
        except Refusal as refused:
            refusal = refused
    connector = connector_for(site.name, site.definition)
    posts = matching(site.posts.defer("post"), request.GET.get("q", ""))
    context = {
        "site": site,
        "connector": connector,
        "has_sitemap": connector.folder and (connector.folder / INDEX).exists(),
        "counts": dict(site.pages.values_list("visibility").annotate(Count("id"))),
        "slice": slice_of(posts, ["-id"], request.GET.get("after", "")),
        "adoptable": posts.filter(public=True, adopt_into=None).count(),
        "pipelines": site.pipelines.filter(removed=False).order_by("label"),
        "refusal": refusal,
    }
    return render(request, "console/site.html", context, status=status_after(refusal))


def _act(request: HttpRequest, actor: Actor, site: Site) -> str:
    sent = request.POST
    if sent.get("do") != "adopt":
        read_inventory(actor, site)
        return "The site is being read again."
    count = adopt_posts(
        actor,
        pipeline_named(sent.get("pipeline", "")),
        posts=sent.getlist("post") or None,
        q=request.GET.get("q", ""),
        reason=sent.get("reason", ""),
    )
    return f"Adopting {count:,}. Each leaves this list as it becomes a page."


@require_safe
@requires(Ability.VIEW)
def redirects(request: HttpRequest, actor: Actor, name: str) -> StreamingHttpResponse:
    site = get_object_or_404(Site, name=name)
    return csv_download(redirects_csv(site), f"{site.name}-redirects.csv")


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
