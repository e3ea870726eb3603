"""The API's routes, which its modules add as they are imported."""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, re_path
from django.views.decorators.csrf import csrf_exempt

from repair.api import (  # noqa: F401
    acting,
    alerts,
    batches,
    imports,
    notifications,
    reading,
    reports,
    saved_views,
    set_up,
    sites,
)
from repair.api.base import api, error_reply


def _with_json_errors(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Wrap a route so that a wrong method gets JSON too.

    Each route checks its token, so it needs no session.
    """

    @login_not_required
    @wraps(view)
    def answer(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        response = view(request, **kwargs)
        if response.status_code != HTTPStatus.METHOD_NOT_ALLOWED:
            return response
        refusal = error_reply(response.status_code, f"Use {response['Allow']}.")
        refusal["Allow"] = response["Allow"]
        return refusal

    return answer


@csrf_exempt
def _no_such_route(request: HttpRequest) -> HttpResponse:
    return error_reply(404, "There is no such route. They are listed in /api/v1/openapi.json.")


# Ninja's own root would answer with the console's HTML page.
_patterns, _, app_name = api.urls
urlpatterns = [p for p in _patterns if isinstance(p, URLPattern) and p.name != "api-root"]
urlpatterns += [re_path("", _no_such_route, name="api-root")]
for _pattern in urlpatterns:
    _pattern.callback = _with_json_errors(_pattern.callback)
