"""Signs people in through the OpenID provider.

django-allauth runs the protocol. It hands the provider's answer to `Adapter`, and goes no further,
so none of its own screens, sign-ups or links by address is ever reached.
"""

import logging
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers.openid_connect import views
from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from jobs.accounts import sessions
from jobs.accounts.provider import the_provider
from jobs.errors import Refusal
from repair.actions.admit import admit
from repair.views.sign_in import screen_after, ways_in

logger = logging.getLogger(__name__)

ID = "company"
DOWN = "The provider cannot be reached. If that lasts, an engineer can let you in."
UNFINISHED = "That sign-in was cancelled, refused or too long ago. Try again."


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def list_apps(self, request: HttpRequest, *args: object, **which: object) -> list[SocialApp]:
        named = the_provider()
        app = SocialApp(provider="openid_connect", provider_id=ID, name=named.name)
        app.client_id, app.secret = named.client_id, named.secret
        app.settings = {
            "server_url": named.issuer,
            "scope": named.scopes,
            "oauth_pkce_enabled": True,
        }
        return [app]

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> NoReturn:
        subject, wanted = sociallogin.account.uid, sociallogin.state.get("next")
        claims = list(sociallogin.account.extra_data.values())
        try:
            if any(str(each.get("sub")) != subject for each in claims):
                raise Refusal("The provider's answers are about different people.")
            login(request, admit(subject, claims), sessions.BACKEND)
        except Refusal as refusal:
            raise ImmediateHttpResponse(_refused(request, str(refusal), wanted)) from refusal
        sessions.begin(request, sessions.Way.PROVIDER)
        raise ImmediateHttpResponse(redirect(screen_after(request, wanted)))

    def on_authentication_error(
        self, request: HttpRequest, *arguments: object, **about: Any
    ) -> NoReturn:
        why = about["exception"] or request.GET.get("error") or "its state is unknown"
        logger.warning("A sign-in through the provider failed: %r", why)
        wanted = about["extra_context"].get("state", {}).get("next")
        if "state" not in about["extra_context"] and sessions.began_at_the_provider(request):
            raise ImmediateHttpResponse(redirect(screen_after(request)))  # They went Back.
        said = DOWN if isinstance(why, OSError) else UNFINISHED
        raise ImmediateHttpResponse(_refused(request, said, wanted))


@login_not_required
@never_cache
@require_GET
def leave(request: HttpRequest) -> HttpResponse:
    return _through(views.login, request)


@login_not_required
@never_cache
@require_GET
def come_back(request: HttpRequest, provider_id: str) -> HttpResponse:
    return _through(views.callback, request)


def _through(view: Callable[..., HttpResponse], request: HttpRequest) -> HttpResponse:
    if not settings.MENDERY_OIDC:
        raise Http404
    try:
        return view(request, ID)
    except (OSError, KeyError, ValueError) as error:  # Its description is missing or faulty.
        logger.warning("The provider cannot be used: %r", error)
        return _refused(request, DOWN, request.GET.get("next"))


def _refused(request: HttpRequest, why: str, wanted: str | None) -> HttpResponse:
    context = ways_in() | {"form": AuthenticationForm(), "refusal": why, "next": wanted or ""}
    status = HTTPStatus.BAD_GATEWAY if why == DOWN else HTTPStatus.FORBIDDEN
    return render(request, "registration/login.html", context, status=status)
