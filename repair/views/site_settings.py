"""Connecting a site, and changing how it is reached."""

from functools import partial
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.models import Page, Pipeline, Site
from jobs.models.page import LIVE
from repair.actions.save_site import save_site, try_site
from repair.forms.site import KINDS, SiteForm
from repair.views.guards import requires
from repair.views.stored import done, edit_stored, saved

LIVE_PAGES_STAY = {
    "title": "Live pages get the new title with a roll-out, from their pipeline's screen.",
    "post_type": "Pages that are on the site keep their type. Only new ones get this one.",
}


@sensitive_post_parameters("credential")
@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.MANAGE)
def edit(request: HttpRequest, actor: Actor, name: str = "") -> HttpResponse:
    def stored() -> dict[str, Any]:
        return get_object_or_404(Site, name=name).definition if name else {}

    kind = stored().get("kind") or request.GET.get("kind")
    if kind not in KINDS:
        if name:
            raise Http404("An engineer sets that kind of site up in the admin.")
        return redirect("sites")
    form = SiteForm(actor, name, stored(), request.POST or None, kind)
    submit = partial(_submit, request, actor)
    return edit_stored(request, form, submit, "console/set_up/site.html", stored, kind=KINDS[kind])


def _submit(request: HttpRequest, actor: Actor, form: SiteForm) -> HttpResponse | dict[str, Any]:
    """Test the connection, and save only one that works, unless the person says otherwise."""
    pressed, found = request.POST.get("do"), ""
    if pressed != "anyway":
        trial = try_site(actor, form.name, form.table, seen=form.seen, **form.credential)
        if pressed == "try" or trial.fault:
            return {"trial": trial, "is_unsaved": True}
        found = trial.notes[0].text
    changed = save_site(
        actor, form.name, form.table, reason=form.reason, seen=form.seen, **form.credential
    )
    if Page.objects.filter(site__name=form.name, visibility__in=LIVE).exists():
        found = " ".join([*filter(None, map(LIVE_PAGES_STAY.get, form.changed_data)), found])
    is_first = not Pipeline.objects.exists()
    address = reverse("uploads") if is_first else reverse("site", args=[form.name])
    return done(request, f"{saved(form, changed=changed)} {found}", address)
