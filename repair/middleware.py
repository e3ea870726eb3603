from collections.abc import Callable
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest
from django_htmx.http import HttpResponseClientRedirect


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """Sends the whole window to the one sign-in page, even from a request for a fragment."""

    def handle_no_permission(self, request: Any, view_func: Callable[..., Any]) -> Any:
        if not request.htmx:
            return redirect_to_login(request.get_full_path(), settings.LOGIN_URL)
        back_to = request.htmx.current_url_abs_path or "/"
        return HttpResponseClientRedirect(redirect_to_login(back_to, settings.LOGIN_URL).url)


def client_address(request: HttpRequest) -> str | None:
    """Return the caller's address.

    Each proxy adds its own caller's to the header. What stands before those is hearsay.
    """
    passed = request.headers.get("X-Forwarded-For", "").split(",")
    hops = [*filter(None, map(str.strip, passed)), request.META.get("REMOTE_ADDR", "")]
    try:
        return str(ip_address(hops[-1 - settings.MENDERY_PROXIES :][0].partition("%")[0]))
    except ValueError:
        return None
