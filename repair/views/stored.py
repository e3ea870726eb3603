"""The one way in which the screens under Set-up show and save a table."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from jobs.errors import Refusal
from jobs.models import Action, Event
from jobs.values import Fields
from repair.actions.set_up import ChangedMeanwhile
from repair.forms.stored import StoredForm
from repair.views.common import lead_to, status_after

MOST_HISTORY = 20
Submit = Callable[[Any], HttpResponse | dict[str, Any]]
"""It acts on a valid form, and returns an answer, or more for the same screen to show."""


def edit_stored(
    request: HttpRequest,
    form: StoredForm,
    submit: Submit,
    template: str,
    now_stored: Callable[[], Fields],
    **context: Any,
) -> HttpResponse:
    refusal: Refusal | None = None
    if request.POST.get("do") == "try" and "reason" in form.fields:
        form.fields["reason"].required = False
    try:
        if form.is_bound and not form.is_valid():
            raise Refusal("Correct the fields that are marked.")
        if isinstance(result := submit(form) if form.is_bound else {}, HttpResponse):
            return result
        context |= result
    except ChangedMeanwhile as conflict:
        refusal, form = conflict, form.on_top_of(now_stored())
    except Refusal as refused:
        refusal = form.explained(refused)
    context |= {"form": form, "refusal": refusal}
    context.setdefault("history", history_of(form.subject) if form.stored_name else [])
    return render(request, template, context, status=status_after(refusal))


def done(request: HttpRequest, message: str, address: str) -> HttpResponse:
    messages.success(request, message)
    return lead_to(request, address)


def saved(form: StoredForm, *, changed: bool) -> str:
    return f"The {form.what} {form.name} is saved." if changed else "Nothing was changed."


def history_of(*subjects: str) -> list[Event]:
    events = Event.objects.filter(job=None, subject__in=subjects).exclude(action=Action.IMPORTED)
    return list(events.order_by("-id")[:MOST_HISTORY])
