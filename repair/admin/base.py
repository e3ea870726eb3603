"""Admin classes that cannot write to the database by themselves."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Max, Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.text import capfirst, get_text_list

from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.content.diffs import Piece, difference
from jobs.content.fields import unix_lines
from jobs.errors import Refusal
from jobs.models import Action, Event
from jobs.values import digest
from repair.admin.history import LONGEST_PASSAGE, Entry, entry_of, events_about, history_of

M = TypeVar("M", bound=Model)

ENTRIES_PER_PAGE = 50
CHANGE_WHAT_FORMS_SHOW = (
    *(Action.SITE_SAVED, Action.PIPELINE_SAVED, Action.PIPELINE_REMOVED, Action.LIMITS_SAVED),
    *(Action.TEAM_SAVED, Action.RULE_SAVED, Action.CHANNEL_SAVED, Action.USER_SAVED),
)


def actor_of(request: HttpRequest) -> Actor:
    assert isinstance(request.user, User)
    return Actor.of(request.user)


def lock_row(row: Model) -> None:
    type(row)._default_manager.select_for_update(no_key=True).get(pk=row.pk)


class UndeletableAdmin(admin.ModelAdmin[M]):
    show_full_result_count = False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def history_view(
        self, request: HttpRequest, object_id: str, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        """Show who changed what, by whichever route. Django's page knows only the admin's edits."""
        if (row := self.get_object(request, unquote(object_id))) is None:
            raise Http404
        context = self.admin_site.each_context(request) | {
            "title": f"History: {row}",
            "object": row,
            "opts": self.opts,
            "module_name": capfirst(self.opts.verbose_name_plural),
            "entries": Paginator(history_of(row), ENTRIES_PER_PAGE).get_page(request.GET.get("p")),
        }
        return TemplateResponse(request, "admin/history.html", context)


class ReadOnlyAdmin(UndeletableAdmin[M]):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False


@dataclass(frozen=True)
class Staleness:
    """What a person needs in order to carry on after their save was refused."""

    entries: list[Entry]
    overwrites: list[tuple[str, list[Piece]]]
    stored: list[tuple[str, str]]


class ActionForm(forms.ModelForm[M]):
    """Validates by trying its action and rolling back, so that the action holds every rule.

    It refuses a save if the row is no longer as it was when the form was opened.
    """

    actor: Actor
    stale: Staleness | None = None
    reason = forms.CharField(
        widget=forms.TextInput({"size": 80}), help_text="Goes in the audit log with your name."
    )

    def perform(self) -> M:
        raise NotImplementedError

    def value_of(self, name: str) -> Any:
        """A field that can be set only once is not in the form afterwards."""
        return self.cleaned_data[name] if name in self.fields else getattr(self.instance, name)

    def stored_values(self) -> dict[str, str]:
        """Give as text, by label, all that a save would overwrite."""
        return {label: _as_shown(each.field, each.initial) for label, each in self._stored_fields()}

    @cached_property
    def stamp(self) -> str:
        """Say how far the audit log had got and what was stored, for the page to send back.

        `clean` reads it first, before Django copies the typed values to the instance.
        """
        last_event = Event.objects.aggregate(last=Max("id"))["last"] or 0
        return f"{last_event}:{digest(self.stored_values())}"

    def clean(self) -> dict[str, Any] | None:
        if self.instance.pk:
            self._refuse_if_stale()
        if not self.errors:
            try:
                with transaction.atomic():
                    self.perform()
                    transaction.set_rollback(True)
            except Refusal as refusal:
                raise forms.ValidationError(str(refusal).splitlines()) from refusal
        return super().clean()

    def _refuse_if_stale(self) -> None:
        """Refuse once. The page comes back with a new stamp, so the next save is a choice."""
        last_event, _, opened = self.data.get("opened", "").partition(":")
        if opened == self.stamp.partition(":")[2]:
            return
        entries = []
        if re.fullmatch("[0-9]{1,18}", last_event):
            since = events_about(self.instance).filter(
                pk__gt=int(last_event), action__in=CHANGE_WHAT_FORMS_SHOW
            )
            entries = list(map(entry_of, since.order_by("id")))
        stored = self.stored_values()
        typed = {
            label: _as_shown(each.field, self.cleaned_data.get(each.name, each.data))
            for label, each in self._stored_fields()
        }
        overwrites = [
            (label, difference(stored[label], text, longest=LONGEST_PASSAGE))
            for label, text in typed.items()
            if text != stored[label]
        ]
        self.stale = Staleness(entries, overwrites, list(stored.items()))
        for each in self:
            if each.widget_type == "password" and each.data:
                self.add_error(each.name, "Type it again, since a password is never sent back.")
        who = get_text_list(list(dict.fromkeys(entry.author for entry in entries)), "and")
        raise forms.ValidationError(
            f"{who or 'Someone'} changed this {self.instance._meta.verbose_name} while you had it "
            "open, so nothing was saved. What you typed is still in the form. Bring it in line "
            "with what is stored now, then save again."
        )

    def _stored_fields(self) -> list[tuple[str, forms.BoundField]]:
        shown = (each for each in self if each.name != "reason" and each.widget_type != "password")
        return [(str(each.label), each) for each in shown]


def _as_shown(field: forms.Field, value: Any) -> str:
    """Put a field's value in words, the same whether it was stored or typed."""
    if isinstance(field, forms.ModelChoiceField) and isinstance(value, int):
        value = field.to_python(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | QuerySet):
        return ", ".join(sorted(map(str, value)))
    return "" if value is None else unix_lines(str(value)).strip()


class ActionAdmin(UndeletableAdmin[M]):
    change_form_template = "admin/action_form.html"

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        """Lock the row before it is read, so that nobody saves between the check and the save."""
        if request.method != "POST" or object_id is None:
            return super().changeform_view(request, object_id, *args, **kwargs)
        with transaction.atomic():
            if row := self.get_object(request, unquote(object_id)):
                self.lock(row)
            return super().changeform_view(request, object_id, *args, **kwargs)

    def lock(self, row: M) -> None:
        lock_row(row)

    def get_form(
        self, request: HttpRequest, obj: M | None = None, change: bool = False, **kwargs: Any
    ) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        return type(form.__name__, (form,), {"actor": actor_of(request)})

    def save_form(self, request: HttpRequest, form: Any, change: bool) -> Any:
        return form.perform()

    def save_model(self, request: HttpRequest, obj: M, form: Any, change: bool) -> None:
        """`save_form` has saved it."""

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """`save_form` has saved them."""


class NamedAdmin(ActionAdmin[M]):
    """Others refer to it by its name, so that is set once."""

    search_fields = ["name"]

    def get_readonly_fields(self, request: HttpRequest, obj: M | None = None) -> list[str]:
        return ["name"] if obj else []


def with_reason(action: Callable[..., object], label: str) -> Callable[..., HttpResponse | None]:
    """Make an admin action that asks for a reason, then runs ours on each selected row."""

    def run(
        model_admin: admin.ModelAdmin[Any], request: HttpRequest, selected: QuerySet[Any]
    ) -> HttpResponse | None:
        if "reason" not in request.POST:
            context = model_admin.admin_site.each_context(request)
            context |= {"title": label, "selected": selected, "action": action.__name__}
            return TemplateResponse(request, "admin/ask_reason.html", context)
        for row in selected:
            try:
                said = action(actor_of(request), row, reason=request.POST["reason"])
                messages.success(
                    request, said if isinstance(said, str) else f"{label}: done for {row}."
                )
            except Refusal as refusal:
                messages.error(request, str(refusal))
        return None

    run.__name__ = action.__name__
    return admin.action(description=label, permissions=["view"])(run)
