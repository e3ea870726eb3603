from collections.abc import Callable
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django_htmx.http import HttpResponseClientRedirect

from jobs.accounts import sessions

PROBES = ("/healthz", "/metrics")
Handler = Callable[[HttpRequest], HttpResponseBase]


def answer_probes(get_response: Handler) -> Handler:
    """Let probes come by any name, such as a container's address. Their answers hold no link."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path_info in PROBES:
            request.META["HTTP_HOST"] = "localhost"
        return get_response(request)

    return middleware


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """Lets a request reach a view only once its session has proved all that is required of it."""

    def process_view(self, request: Any, view_func: Callable[..., Any], *arguments: Any) -> Any:
        if not getattr(view_func, "login_required", True):
            return None
        if not request.user.is_authenticated or sessions.lacks_the_provider(request):
            return _send_to(request, settings.LOGIN_URL)
        asks_for_a_code = request.resolver_match.view_name == "code"
        if sessions.lacks_a_code(request, request.user) and not asks_for_a_code:
            return _send_to(request, "code")
        return None


def _send_to(request: Any, route: str) -> HttpResponseBase:
    """Send the whole window there, even from a request for a fragment."""
    if not request.htmx:
        return redirect_to_login(request.get_full_path(), route)
    back_to = request.htmx.current_url_abs_path or "/"
    return HttpResponseClientRedirect(redirect_to_login(back_to, route).url)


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
