from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from jobs.errors import NotAllowed
from repair.api.base import TokenAuth
from repair.insights.metrics import Metrics


@login_not_required
@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    """Tell load balancers whether this process can reach the database."""
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error:
        return JsonResponse({"status": "no database"}, status=503)
    return JsonResponse({"status": "ok"})


@login_not_required
@csrf_exempt
@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    """Serve Prometheus its metrics, given the API token of anyone who may open the console."""
    try:
        allowed = TokenAuth()(request)
    except NotAllowed:
        allowed = None
    if not allowed:
        challenge = {"WWW-Authenticate": "Bearer"}
        return HttpResponse("Send a valid token.\n", "text/plain", status=401, headers=challenge)
    return HttpResponse(generate_latest(Metrics()), CONTENT_TYPE_PLAIN_0_0_4)
