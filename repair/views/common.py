"""What views share."""

from collections.abc import Iterable
from http import HTTPStatus

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from jobs.accounts.actors import Actor
from jobs.errors import Refusal
from jobs.models import Job
from jobs.planning.plan import Plan
from repair.actions.declaration import job_actions


def plan_of(job_id: int) -> Plan:
    jobs = Job.objects.select_related("page__site", "pipeline", "task", "failure", "claimed_by")
    return Plan.load(get_object_or_404(jobs, pk=job_id))


def number_in(text: str) -> int:
    """Return the id that a form or an address gives, or 0, which no row has."""
    return int(text) if text.isdecimal() and len(text) < 19 else 0


def status_after(refusal: Refusal | None) -> HTTPStatus:
    return refusal.status if refusal else HTTPStatus.OK


def lead_to(request: HttpRequest, address: str) -> HttpResponse:
    """Answer a form that was accepted by opening another screen, and let it forget its draft."""
    if "HX-Request" not in request.headers:
        return redirect(address)
    return trigger_client_event(HttpResponseClientRedirect(address), "saved")


def csv_download(lines: Iterable[str], name: str) -> StreamingHttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingHttpResponse(lines, "text/csv; charset=utf-8", headers=headers)


def press(button: str, actor: Actor, job: Job, **sent: object) -> Job:
    """Do what a button names. After a colon come its action's own arguments, as in `undo:12`."""
    action = job_actions().get(button.partition(":")[0])
    if action is None or not action.route:
        raise Refusal("Choose one of the buttons.")
    own = [name for name in action.arguments.model_fields if name not in sent]
    named = zip(own, button.split(":", len(own))[1:], strict=False)
    return action.perform(actor, job, sent | dict(named))
