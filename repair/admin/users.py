from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from jobs.accounts.models import User
from jobs.accounts.roles import Role
from repair.actions.save_user import save_user
from repair.admin.base import ActionAdmin, ActionForm

COLUMNS = ["username", "email", "is_active"]


class UserForm(ActionForm[User]):
    roles = forms.MultipleChoiceField(
        choices=[(role.value, role.value) for role in Role], widget=forms.CheckboxSelectMultiple
    )
    new_password = forms.CharField(
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="For an existing account, leave it empty to keep the old one.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password"].required = self.instance.pk is None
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


@admin.register(User)
class UserAdmin(ActionAdmin[User]):
    form = UserForm
    fields = [*COLUMNS, "roles", "new_password", "reason"]
    list_display = ["username", "email", "role_names", "is_active", "last_login"]
    list_filter = ["is_active", "groups"]
    search_fields = ["username", "email"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).prefetch_related("groups")

    @admin.display(description="roles")
    def role_names(self, user: User) -> str:
        return ", ".join(user.roles)
