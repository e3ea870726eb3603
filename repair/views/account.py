"""A person's own account: getting in, their password, and what they get by email."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, PasswordResetConfirmView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from jobs.accounts.actors import Actor
from jobs.accounts.models import Mail, User
from jobs.accounts.roles import Ability
from repair.actions.choose_mail import choose_mail
from repair.actions.passwords import ask_for_link
from repair.forms.passwords import ChangeForm, ChooseForm, ForgottenForm
from repair.views.guards import requires


def first_screen(user: User) -> str:
    """Return the address of a user's first screen.

    A reviewer can do nothing in the repair queue.
    """
    only_reviews = Ability.REVIEW in user.abilities and Ability.REPAIR not in user.abilities
    return reverse("reviews" if only_reviews else "queue")


class SignIn(LoginView):
    def get_success_url(self) -> str:
        assert isinstance(self.request.user, User)
        wanted = self.get_redirect_url()
        return first_screen(self.request.user) if wanted in ("", reverse("queue")) else wanted


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def forgotten(request: HttpRequest) -> HttpResponse:
    form = ForgottenForm(request.POST or None, label_suffix="")
    if form.is_valid():
        ask_for_link(form.cleaned_data["name"])
    context = {"form": form, "sends_mail": settings.MENDERY_SENDS_MAIL}
    return render(request, "registration/forgotten.html", context)


class ChoosePassword(PasswordResetConfirmView):
    """Where an invitation and a mail about a forgotten password both lead."""

    form_class = ChooseForm
    template_name = "registration/choose_password.html"
    post_reset_login = True
    post_reset_login_backend = "django.contrib.auth.backends.ModelBackend"

    def get_success_url(self) -> str:
        assert isinstance(self.request.user, User)
        return first_screen(self.request.user)

    def get_user(self, uidb64: str) -> Any:
        user = super().get_user(uidb64)
        return user if isinstance(user, User) and user.is_active else None


@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def password(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ChangeForm(actor.user, request.POST or None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed, and you are signed out elsewhere.")
        return redirect("password")
    return render(request, "console/account/password.html", {"form": form})


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def mail(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        choose_mail(actor, set(request.POST.getlist("wanted")) & set(Mail.values))
        messages.success(request, "Saved.")
        return redirect("mail")
    context = {"choices": Mail.choices, "sends_mail": settings.MENDERY_SENDS_MAIL}
    return render(request, "console/account/mail.html", context)
