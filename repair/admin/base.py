"""Admin classes that cannot write to the database by themselves."""

from collections.abc import Callable
from typing import Any, TypeVar

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.text import capfirst

from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.errors import Refusal
from repair.admin.history import history_of

M = TypeVar("M", bound=Model)

ENTRIES_PER_PAGE = 50


def actor_of(request: HttpRequest) -> Actor:
    assert isinstance(request.user, User)
    return Actor.of(request.user)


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


class ActionForm(forms.ModelForm[M]):
    """Validates by trying its action and rolling back, so that the action holds every rule."""

    actor: Actor
    reason = forms.CharField(
        widget=forms.TextInput({"size": 80}), help_text="Goes in the audit log with your name."
    )

    def perform(self) -> M:
        raise NotImplementedError

    def value_of(self, name: str) -> Any:
        """A field that can be set only once is not in the form afterwards."""
        return self.cleaned_data[name] if name in self.fields else getattr(self.instance, name)

    def clean(self) -> dict[str, Any] | None:
        if not self.errors:
            try:
                with transaction.atomic():
                    self.perform()
                    transaction.set_rollback(True)
            except Refusal as refusal:
                raise forms.ValidationError(str(refusal).splitlines()) from refusal
        return super().clean()


class ActionAdmin(UndeletableAdmin[M]):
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
