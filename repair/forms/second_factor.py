"""django-allauth's forms for a code, in the console's words."""

import re
from typing import Any

from allauth.mfa.base.forms import AuthenticateForm
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.forms import ActivateTOTPForm
from django import forms

from jobs.accounts.actors import Actor
from jobs.errors import Refusal
from jobs.models import Action, Event

WRONG = "That code is wrong, or has been used. Try the next one."
NOT_THE_APPS = "That code is wrong. Type the one that the app shows now."
TOO_MANY = "There were too many wrong codes. Try again later, or ask an engineer."


class _Code(forms.Form):
    wrong = WRONG

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix, self.fields["code"].label = "", "Code"
        self.fields["code"].widget.attrs = {"autocomplete": "one-time-code", "autofocus": True}

    def clean_code(self) -> str:
        self.cleaned_data["code"] = re.sub(r"[\s-]", "", self.cleaned_data["code"]).lower()
        try:
            return str(super().clean_code())  # type: ignore[misc]
        except forms.ValidationError as error:
            said = self.wrong if error.code == "incorrect_code" else TOO_MANY
            raise forms.ValidationError(said) from error
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from refusal


class SetUpForm(_Code, ActivateTOTPForm):  # type: ignore[misc]
    wrong = NOT_THE_APPS


class CodeForm(_Code, AuthenticateForm):  # type: ignore[misc]
    def clean_code(self) -> str:
        code = super().clean_code()
        if self.authenticator.type == Authenticator.Type.RECOVERY_CODES:
            Event.log(Action.CODE_SPENT, Actor.of(self.user), subject=f"user {self.user}")
        return code
