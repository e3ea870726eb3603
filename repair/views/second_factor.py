"""The screens on which a person gives a code, and sets up or changes their second factor."""

from base64 import b64encode

from csp.decorators import csp_update
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from jobs.accounts import sessions
from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from repair.actions import second_factor
from repair.forms.second_factor import CodeForm, SetUpForm
from repair.views.guards import requires
from repair.views.sign_in import screen_after

SECRET_BEING_SET_UP = "mfa.totp.secret"  # Where allauth keeps it in the session.


@csp_update({"img-src": ["'self'", "data:"]})
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def code(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Ask for a code, or set a second factor up. No other screen opens until that is done."""
    user = actor.user
    assert user
    onward = screen_after(request, request.GET.get("next"))
    if user.second_factor_since is None:
        return _set_up(request, user, onward)
    form = CodeForm(request.POST or None, user=user)
    if sessions.lacks_a_code(request, user):
        if not form.is_valid():
            return render(request, "registration/code.html", {"form": form})
        sessions.note_code(request, user)
        if (left := second_factor.recovery_codes_left(user)) < 3:
            messages.error(request, f"Recovery codes left: {left}. Make new ones in your account.")
    return redirect(onward)


def _set_up(request: HttpRequest, user: User, onward: str) -> HttpResponse:
    context = {"is_required": settings.MENDERY_REQUIRE_SECOND_FACTOR, "onward": onward}
    if not sessions.is_fresh(request):  # Or whoever found an open browser could lock its owner out.
        return render(request, "registration/set_up_code.html", context)
    # It is always bound, since allauth would give a reloaded page another secret than was scanned.
    form = SetUpForm(request.POST, user=user)
    if request.method == "POST" and form.is_valid():
        try:
            codes = second_factor.add_second_factor(user, form.secret)
        except Refusal:
            return redirect(request.get_full_path())
        request.session.pop(SECRET_BEING_SET_UP)
        sessions.note_code(request, user)
        return _show(request, codes, onward)
    form.is_bound = request.method == "POST"
    adapter = second_factor.Adapter()
    picture = adapter.build_totp_svg(adapter.build_totp_url(user, form.secret))
    context |= {"form": form, "picture": b64encode(picture.encode()).decode()}
    return render(request, "registration/set_up_code.html", context)


@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def show(request: HttpRequest, actor: Actor) -> HttpResponse:
    user = actor.user
    assert user
    form = CodeForm(request.POST or None, user=user)
    if user.second_factor_since and form.is_valid():
        if request.POST.get("do") != "remove":
            return _show(request, second_factor.renew_recovery_codes(user), request.path)
        second_factor.remove_second_factor(actor, user, reason="By its owner.")
        messages.success(request, "Your old second factor is removed.")
        return redirect("second_factor")
    context = {
        "form": form,
        "codes_left": second_factor.recovery_codes_left(user),
        "is_required": settings.MENDERY_REQUIRE_SECOND_FACTOR,
    }
    return render(request, "console/account/second_factor.html", context)


def _show(request: HttpRequest, codes: list[str], onward: str) -> HttpResponse:
    return render(request, "registration/recovery_codes.html", {"codes": codes, "onward": onward})
