"""Sites, their inventories, and a window on static ones, whose own address need not answer."""

from io import BytesIO
from typing import Any

from csp.constants import NONE, SELF, UNSAFE_INLINE
from csp.decorators import csp
from django import forms
from django.contrib import messages
from django.db.models import Count, Max, Q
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
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_safe
from selectolax.lexbor import LexborHTMLParser

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.connectors.wordpress import plugin
from jobs.engine import holds
from jobs.engine.periodic import due_or_claimed
from jobs.errors import Refusal
from jobs.intake.search_console import MOST_BYTES
from jobs.models import Measurement, Pipeline, Site, SiteStatus
from jobs.models.page import LIVE
from jobs.monitoring import rechecks
from jobs.pipelines.bound import connector_for, current
from jobs.publishing import inventory, links, schedule
from jobs.publishing.sitemaps import INDEX
from jobs.web import own
from repair.actions.adopt import adopt_posts, matching
from repair.actions.import_measurements import import_sent_measurements
from repair.actions.mend_links import mend_inherited_links
from repair.actions.read_inventory import read_inventory
from repair.actions.recheck import recheck_site
from repair.exports.spreadsheets import redirects_csv
from repair.forms.site import KINDS
from repair.presenters.page_facts import unserved_folder
from repair.queries.counting import JobSet, pages_by
from repair.queries.lookups import pipeline_named
from repair.queries.paging import slice_of
from repair.views.common import csv_download, status_after
from repair.views.guards import requires

# The folder may hold anything, and it is served from the console's own origin.
NO_SCRIPTS = {
    "sandbox": ["allow-same-origin"],
    "default-src": [NONE],
    "style-src": [SELF, UNSAFE_INLINE],
    "img-src": [SELF, "https:", "data:"],
    "media-src": [SELF, "https:"],
}


@require_safe
@requires(Ability.VIEW)
def index(request: HttpRequest, actor: Actor) -> HttpResponse:
    live, total = pages_by("site", visibility__in=LIVE), pages_by("site")
    rows = [
        (
            site,
            live[site.pk],
            total[site.pk],
            unserved_folder(connector_for(site.name, site.definition)),
        )
        for site in Site.objects.order_by("name")
    ]
    return render(request, "console/sites.html", {"sites": rows, "kinds": KINDS})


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
        "has_form": site.kind in KINDS,
        "unserved_folder": unserved_folder(connector),
        "without_seo": _without_seo(site) if connector.has_seo_fields else [],
        "has_sitemap": connector.folder and (connector.folder / INDEX).exists(),
        "counts": pages_by("visibility", site=site),
        "slice": slice_of(posts, ["-id"], request.GET.get("after", "")),
        "adoptable": posts.filter(public=True, adopt_into=None).count(),
        "pipelines": site.pipelines.filter(removed=False, is_task=False).order_by("label"),
        "with_dead_links": links.pages_with_inherited(site),
        **_monitoring(site),
        **_mending(site),
        **(_inventory_work(site) if connector.has_inventory else {}),
        "refusal": refusal,
    }
    return render(request, "console/site.html", context, status=status_after(refusal))


def _act(request: HttpRequest, actor: Actor, site: Site) -> str:
    sent = request.POST
    if sent.get("do") == "recheck":
        count = recheck_site(actor, site)
        return f"Rechecking {count:,}. Each that has a fault gets a job in the repair queue."
    if sent.get("do") == "mend_links":
        return mend_inherited_links(actor, site)
    if sent.get("do") == "measure":
        return _measure(request, actor, site)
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


def _measure(request: HttpRequest, actor: Actor, site: Site) -> str:
    actor.require(Ability.MANAGE)
    file = request.FILES.get("file")
    if file is None or isinstance(file, list):
        raise Refusal("Choose a file.")
    try:
        until = forms.DateField(required=False).clean(request.POST.get("until"))
    except forms.ValidationError:
        raise Refusal("Give the last day as a date such as 2027-03-31.") from None
    data = file.read(MOST_BYTES + 1)
    result = import_sent_measurements(actor, site, name=file.name or "", data=data, until=until)
    return " ".join([str(result), *result.notes[:3]])


def _without_seo(site: Site) -> list[Pipeline]:
    pipelines = site.pipelines.filter(removed=False, is_task=False).order_by("label")
    return [each for each in pipelines if not current(each).definition.seo]


def _inventory_work(site: Site) -> dict[str, bool]:
    """Say what the scheduler has still to do with the inventory, which the screen waits for."""
    unread = due_or_claimed("inventory_due_at", inventory.NEXT_TRY) | ~Q(inventory_cursor="")
    return {
        "being_read": SiteStatus.objects.filter(unread, site=site, inventory_error="").exists(),
        "being_adopted": site.posts.exclude(adopt_into=None).exists(),
    }


def _monitoring(site: Site) -> dict[str, Any]:
    watched = [rows.filter(site=site) for rows in schedule.watched()]
    unchecked = [rows.filter(check_error__gt="") for rows in watched]
    stuck = JobSet.in_repair().filter(Q(pipeline__site=site))
    counts = {"all": Count("*"), "due": Count("pk", filter=Q(check_at__lte=timezone.now()))}
    waiting = [rows.filter(rechecks.under_way()).aggregate(**counts) for rows in watched]
    return {
        "to_recheck": sum(each["due"] for each in waiting),
        "being_rechecked": any(each["all"] for each in waiting),
        "unchecked": sum(rows.count() for rows in unchecked),
        "unchecked_example": next((row for rows in unchecked for row in rows[:1]), None),
        "faulty": stuck.jobs.filter(rechecks=True).count(),
        "signed_out": stuck.count_by("code").get("auth_failed", 0),
        "measured": Measurement.objects.filter(site=site).aggregate(until=Max("until"))["until"],
    }


def _mending(site: Site) -> dict[str, Any]:
    waiting = links.to_mend(site)
    if not (count := waiting.values("page").distinct().count()):
        return {}
    on_hold = Q(page__pipeline__held_at__isnull=False) | Q(page__site__name__in=holds.held())
    return {
        "to_mend": count,
        "being_mended": waiting.filter(~on_hold, error="").exists(),
        "mending_is_held": waiting.filter(on_hold).exists(),
        "unmended_example": waiting.filter(error__gt="").select_related("page").first(),
    }


@require_safe
@requires(Ability.VIEW)
def redirects(request: HttpRequest, actor: Actor, name: str) -> StreamingHttpResponse:
    site = get_object_or_404(Site, name=name)
    return csv_download(redirects_csv(site), f"{site.name}-redirects.csv")


@require_safe
@requires(Ability.VIEW)
def wordpress_plugin(request: HttpRequest, actor: Actor) -> FileResponse:
    return FileResponse(BytesIO(plugin.as_zip()), as_attachment=True, filename="mendery.zip")


@csp(NO_SCRIPTS)
@require_safe
@requires(Ability.VIEW)
def file(request: HttpRequest, actor: Actor, name: str, path: str = "") -> HttpResponseBase:
    site = get_object_or_404(Site, name=name)
    folder = connector_for(site.name, site.definition).folder
    if not (found := folder and own.file_at(folder, path)):
        raise Http404("The site has no such page.")
    if found.suffix != ".html":
        return FileResponse(found.open("rb"))
    root = reverse("site_file", args=[name])
    return HttpResponse(_relinked(found.read_text("utf-8", "replace"), site.base_url, root))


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
