"""The screens for the channels that alerts and news go to."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Channel
from jobs.values import Fields
from repair.actions.save_channel import save_channel, try_channel
from repair.alerts import outbox
from repair.forms.people import CHANNEL_KINDS, ChannelForm
from repair.queries.lookups import channel_named
from repair.views.common import status_after
from repair.views.guards import requires
from repair.views.stored import done, edit_stored, saved


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.MANAGE)
def index(request: HttpRequest, actor: Actor) -> HttpResponse:
    refusal = None
    if request.method == "POST":
        try:
            try_channel(actor, channel := channel_named(request.POST.get("test", "")))
            return done(request, f"A test message has gone to {channel}.", reverse("channels"))
        except Refusal as refused:
            refusal = refused
    errors = {message.channel_id: message.error for message in outbox.failing()}
    context = {
        "channels": [(each, errors.get(each.pk)) for each in Channel.objects.order_by("name")],
        "refusal": refusal,
    }
    return render(request, "console/set_up/channels.html", context, status=status_after(refusal))


@sensitive_post_parameters("credential")
@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.MANAGE)
def edit(request: HttpRequest, actor: Actor, name: str = "") -> HttpResponse:
    def stored() -> Fields:
        return get_object_or_404(Channel, name=name).definition if name else {}

    def submit(form: ChannelForm) -> HttpResponse:
        changed = save_channel(
            actor, form.name, form.table, reason=form.reason, seen=form.seen, **form.credential
        )
        return done(request, saved(form, changed=changed), reverse("channels"))

    if (kind := request.GET.get("kind", "")) not in CHANNEL_KINDS and not name:
        return redirect("channels")
    form = ChannelForm(actor, name, stored(), request.POST or None, kind)
    no_mail = form.kind == "email" and not settings.MENDERY_SENDS_MAIL
    return edit_stored(
        request, form, submit, "console/set_up/channel.html", stored, no_mail=no_mail
    )
