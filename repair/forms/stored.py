"""What the forms for a site, a channel, a team, a rule and an account have in common."""

import re
from collections.abc import Iterable
from typing import Any, ClassVar

from django import forms
from django.core import signing
from django.http import QueryDict

from jobs.accounts.actors import Actor
from jobs.errors import Refusal
from jobs.models import Credential
from jobs.values import Fields, Value
from repair.actions.start_pipeline import name_for

KEPT = "Empty keeps it, unless the address changes."
ADDED = "Added in the console."
NOT_IN_THE_TABLE = ("name", "reason", "seen", "credential", "forget_credential")
KEY = re.compile(r"“\w+\.[\w-]+\.(?:source\.)?(\w+)[^”]*”")


class StoredForm(forms.Form):
    """A form for one table of a pipeline file. Its inputs are named after the table's keys.

    It carries the table as the person saw it. So a save leaves alone the keys that it has no input
    for, and is refused if a colleague has saved meanwhile.
    """

    what: ClassVar[str]

    def __init__(
        self, actor: Actor, name: str, stored: Fields, data: QueryDict | None = None, kind: str = ""
    ) -> None:
        super().__init__(data, label_suffix="")
        self.actor, self.stored_name = actor, name
        try:
            self.seen: Fields = signing.loads(self.data.get("seen", ""), salt=self.subject)
        except signing.BadSignature:
            self.seen = stored
        self.kind: str = self.seen.get("kind", kind)
        if not name:
            text = "It is kept in lower case, with hyphens for spaces."
            self.add("name", forms.CharField(max_length=60, help_text=text))
        self.add_inputs()
        if name:
            self.add("reason", forms.CharField(max_length=2000, help_text="It goes on the record."))
        self.add("seen", forms.CharField(widget=forms.HiddenInput, required=False))
        self.initial["seen"] = signing.dumps(self.seen, salt=self.subject, compress=True)

    def add_inputs(self) -> None:
        raise NotImplementedError

    def add(self, key: str, field: forms.Field, default: Value = "") -> None:
        self.fields[key], self.initial[key] = field, self.seen.get(key, default)

    def add_tick(self, key: str, label: str, *, default: bool) -> None:
        self.add(key, forms.BooleanField(label=label, required=False), default)

    def add_ticks(self, key: str, label: str, choices: Iterable[Any], help_text: str = "") -> None:
        ticks = forms.CheckboxSelectMultiple
        options: dict[str, Any] = {"label": label, "help_text": help_text, "required": False}
        self.add(key, forms.MultipleChoiceField(choices=list(choices), widget=ticks, **options), [])

    def add_credential(
        self, label: str, help_text: str, variable: str, *, is_optional: bool = False
    ) -> None:
        """Add a write-only input. htmx keeps it through a refusal, which cannot send it back."""
        if typed := Credential.objects.filter(owner=self.subject).first():
            help_text = f"{typed.typed_by} typed it on {typed.typed_at:%Y-%m-%d}. {KEPT}"
        elif variable:
            help_text = f"The server's {variable} is used, unless you type one."
        widget = forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": True})
        field = forms.CharField(label=label, help_text=help_text, widget=widget, required=False)
        self.add("credential", field)
        if typed and (variable or is_optional):
            label = (
                f"Forget it, and use the server's {variable}"
                if variable
                else "Forget the credential"
            )
            self.add_tick("forget_credential", label, default=False)

    @property
    def subject(self) -> str:
        return f"{self.what} {self.stored_name}"

    @property
    def name(self) -> str:
        return self.stored_name or name_for(self.cleaned_data["name"]) or self.cleaned_data["name"]

    @property
    def reason(self) -> str:
        return str(self.cleaned_data.get("reason", ADDED))

    @property
    def table(self) -> dict[str, Value]:
        """The table as it was seen, with what the person has changed."""
        typed = {k: self.cleaned_data[k] for k in self.changed_data if k not in NOT_IN_THE_TABLE}
        table = {**self.seen, **typed, **({"kind": self.kind} if self.kind else {})}
        return {
            key: value for key, value in table.items() if typed.get(key, True) not in ("", None)
        }

    @property
    def credential(self) -> dict[str, Any]:
        keys = ("credential", "forget_credential")
        return {key: self.cleaned_data[key] for key in keys if key in self.cleaned_data}

    def on_top_of(self, stored: Fields) -> "StoredForm":
        """Return a form with the person's changes over the table as it is now."""
        form = type(self)(self.actor, self.stored_name, stored)
        typed = (key for key in self.changed_data if key not in ("seen", "credential"))
        form.initial.update({key: self[key].data for key in typed})
        return form

    def explained(self, refusal: Refusal) -> Refusal:
        """Put the inputs' labels in the place of a pipeline file's keys."""

        def label(key: re.Match[str]) -> str:
            return f"“{self[key[1]].label}”" if key[1] in self.fields else key[0]

        refusal.args = (KEY.sub(label, str(refusal)),)
        return refusal
