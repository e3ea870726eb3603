"""A person's own account: their password, and what they get by email."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from jobs.accounts.actors import Actor
from jobs.accounts.models import Mail
from jobs.accounts.roles import Ability
from repair.actions.choose_mail import choose_mail
from repair.forms.passwords import ChangeForm
from repair.views.guards import requires


@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def password(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ChangeForm(request, request.POST or None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed, and you are signed out elsewhere.")
        return redirect("password")
    has_one = actor.user and actor.user.has_usable_password() and not settings.MENDERY_REQUIRE_OIDC
    return render(request, "console/account/password.html", {"form": form, "has_one": has_one})


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def mail(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        choose_mail(actor, set(request.POST.getlist("wanted")) & set(Mail.values))
        messages.success(request, "Saved.")
        return redirect("mail")
    context = {"choices": Mail.choices, "sends_mail": settings.MENDERY_SENDS_MAIL}
    return render(request, "console/account/mail.html", context)
