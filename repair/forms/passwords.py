"""Django's password forms, saving through the action that puts it on the record."""

from typing import Any

from django import forms
from django.contrib.auth import authenticate
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest

from jobs.accounts.models import User
from repair.actions.passwords import choose_password


class ForgottenForm(forms.Form):
    name = forms.CharField(
        label="Username or email address",
        max_length=254,
        widget=forms.TextInput({"autocomplete": "username", "autofocus": True}),
    )


class ChooseForm(SetPasswordForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, label_suffix="", **kwargs)
        first, second = self.fields["new_password1"], self.fields["new_password2"]
        first.help_text = "At least 8 characters, and not a common one."
        second.label, second.help_text = "New password again", ""

    def save(self, commit: bool = True) -> User:
        user: User = self.user
        choose_password(user, self.cleaned_data["new_password1"])
        return user


class ChangeForm(ChooseForm, PasswordChangeForm):
    def __init__(self, request: HttpRequest, *args: Any) -> None:
        super().__init__(request.user, *args)
        self.request = request

    def clean_old_password(self) -> str:
        """Check it as a sign-in would, so that wrong guesses count towards the same limit."""
        password: str = self.cleaned_data["old_password"]
        if authenticate(self.request, username=self.user.username, password=password) is None:
            raise forms.ValidationError(self.error_messages["password_incorrect"])
        return password
