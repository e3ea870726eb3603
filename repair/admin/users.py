from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.accounts.roles import Role
from repair.actions.passwords import invite
from repair.actions.save_user import save_user
from repair.admin.base import ActionAdmin, ActionForm, with_reason

COLUMNS = ["username", "email", "is_active"]


class UserForm(ActionForm[User]):
    roles = forms.MultipleChoiceField(
        choices=[(role.value, role.value) for role in Role], widget=forms.CheckboxSelectMultiple
    )
    new_password = forms.CharField(
        required=False,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Leave it empty to invite a new person by a link, or to keep the old one.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["roles"] = self.instance.roles if self.instance.pk else [Role.EDITOR]

    def perform(self) -> User:
        data = self.cleaned_data
        user = User.objects.filter(pk=self.instance.pk).first() or User()
        for name in COLUMNS:
            setattr(user, name, data[name])
        password = data["new_password"] or None
        return save_user(
            self.actor, user, roles=data["roles"], password=password, reason=data["reason"]
        )


def send_link(actor: Actor, user: User, reason: str) -> str:
    return str(invite(actor, user, reason=reason))


@admin.register(User)
class UserAdmin(ActionAdmin[User]):
    form = UserForm
    fields = [*COLUMNS, "roles", "new_password", "reason"]
    list_display = ["username", "email", "role_names", "is_active", "last_login"]
    list_filter = ["is_active", "groups"]
    search_fields = ["username", "email"]
    actions = [with_reason(send_link, "Send a link for choosing a password")]

    def save_form(self, request: HttpRequest, form: Any, change: bool) -> User:
        user: User = super().save_form(request, form, change)
        is_newly_active = not change or "is_active" in form.changed_data
        if is_newly_active and user.is_active and not user.has_usable_password():
            self.message_user(request, send_link(form.actor, user, form.cleaned_data["reason"]))
        return user

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).prefetch_related("groups")

    @admin.display(description="roles")
    def role_names(self, user: User) -> str:
        return ", ".join(user.roles)
