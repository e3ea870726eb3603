"""The ways in that Mendery checks itself: a password, and its two kinds of link."""

from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, PasswordResetConfirmView
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.decorators import method_decorator
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from jobs.accounts import links, sessions
from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.accounts.roles import Ability
from jobs.models import Action, Event
from repair.actions.passwords import ask_for_link
from repair.forms.passwords import ChooseForm, ForgottenForm


def screen_after(request: HttpRequest, wanted: str | None = None) -> str:
    """Return where a person goes once they are in. A reviewer can do nothing in the queue."""
    is_ours = url_has_allowed_host_and_scheme(wanted, request.get_host(), request.is_secure())
    if wanted and is_ours and wanted != reverse("queue"):
        return wanted
    user = request.user
    assert isinstance(user, User)
    only_reviews = Ability.REVIEW in user.abilities and Ability.REPAIR not in user.abilities
    return reverse("reviews" if only_reviews else "queue")


def ways_in() -> dict[str, Any]:
    provider = settings.MENDERY_OIDC
    return {"provider": provider and provider.name, "passwords": not settings.MENDERY_REQUIRE_OIDC}


class SignIn(LoginView):
    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | ways_in()

    def post(self, request: HttpRequest, *args: str, **kwargs: Any) -> HttpResponse:
        if settings.MENDERY_REQUIRE_OIDC:
            return redirect(request.get_full_path())
        return super().post(request, *args, **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        sessions.begin(self.request, sessions.Way.PASSWORD)
        return response

    def get_success_url(self) -> str:
        return screen_after(self.request, self.get_redirect_url())


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def forgotten(request: HttpRequest) -> HttpResponse:
    if settings.MENDERY_REQUIRE_OIDC:
        return redirect("login")
    form = ForgottenForm(request.POST or None, label_suffix="")
    if form.is_valid():
        ask_for_link(form.cleaned_data["name"])
    context = {"form": form, "sends_mail": settings.MENDERY_SENDS_MAIL}
    return render(request, "registration/forgotten.html", context)


@method_decorator(login_not_required, name="dispatch")
class ChoosePassword(PasswordResetConfirmView):
    """Where an invitation and a mail about a forgotten password both lead."""

    form_class = ChooseForm
    template_name = "registration/choose_password.html"
    post_reset_login = True
    post_reset_login_backend = sessions.BACKEND

    def dispatch(self, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if settings.MENDERY_REQUIRE_OIDC:
            return redirect("login")
        return super().dispatch(*args, **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        sessions.begin(self.request, sessions.Way.PASSWORD)
        return response

    def get_success_url(self) -> str:
        return screen_after(self.request)

    def get_user(self, uidb64: str) -> Any:
        user = super().get_user(uidb64)
        return user if isinstance(user, User) and user.is_active else None


@login_not_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
@transaction.atomic
def let_in(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    """Sign in by an engineer's link. It takes a click, as chat programs open any link."""
    user = User.objects.select_for_update(no_key=True).filter(pk=user_id).first()
    if user is None or not links.lets_in(user, token):
        return render(request, "registration/let_in.html", status=403)
    if request.method != "POST":
        return render(request, "registration/let_in.html", {"person": user})
    login(request, user, sessions.BACKEND)
    sessions.begin(request, sessions.Way.LET_IN)
    Event.log(Action.CAME_IN, Actor.of(user), subject=f"user {user}")
    return redirect(screen_after(request))
