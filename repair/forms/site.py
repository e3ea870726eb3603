"""The form for a site of each kind."""

import re
from typing import Any

from django import forms

from jobs.accounts.roles import Ability
from jobs.pipelines.commands import COMMANDS
from jobs.pipelines.credentials import address_in
from jobs.values import Value
from repair.forms.stored import StoredForm

KINDS = {"wordpress": "WordPress", "static": "A static site", "webhook": "Another CMS, by webhook"}
READ_BACK = "Check each page at its real address after publishing it"
WORDPRESS_SCREENS = re.compile(r"/(wp-admin|wp-login\.php|wp-json)\b.*")


class AddressField(forms.CharField):
    def to_python(self, value: Any) -> str:
        text = super().to_python(value) or ""
        return f"https://{text}" if text and "://" not in text else text


class SiteForm(StoredForm):
    what = "site"

    def add_inputs(self) -> None:
        text = "Where readers find it, such as https://example.com."
        self.add("base_url", AddressField(label="Address", help_text=text))
        getattr(self, f"_add_for_{self.kind}")()

    def _add_for_wordpress(self) -> None:
        text = "An account there with the Editor role."
        self.add("username", forms.CharField(label="WordPress user name", help_text=text))
        text = "Make one in WordPress, under Users, Profile. It is stored encrypted."
        self._add_credential("password_env", "Application password", text)
        text = "“post”, “page” or a type of your own. Testing lists them."
        self.add("post_type", forms.CharField(label="Publish as", help_text=text), "post")
        self.add_tick("read_back", READ_BACK, default=True)

    def _add_for_webhook(self) -> None:
        text = "Where Mendery sends its signed requests."
        self.add("url", AddressField(label="Address of the receiver", help_text=text))
        text = "The receiver's own, which starts with whsec_. It is stored encrypted."
        self._add_credential("secret_env", "Signing secret", text)
        self.add_tick("idempotent", "A request that is sent twice makes one post", default=True)
        self.add_tick("read_back", READ_BACK, default=False)

    def _add_for_static(self) -> None:
        text = "Inside Mendery's own folder. Empty is the site's name."
        self.add("folder", forms.CharField(required=False, help_text=text))
        self.add("title", forms.CharField(required=False, help_text="At the top of each page."))
        if self.actor.can(Ability.OPERATE) and COMMANDS:
            choices = [("", "None"), *((name, name) for name in COMMANDS)]
            field = forms.ChoiceField(label="Deploy command", choices=choices, required=False)
            self.add("deploy", field)
        self.add_tick("index", "Write a home page that lists its pages", default=True)
        self.add_tick("read_back", READ_BACK, default=False)

    def _add_credential(self, key: str, label: str, help_text: str) -> None:
        self.add_credential(label, help_text, self.seen.get(key, ""))
        if self.actor.can(Ability.OPERATE):
            text = "In the place of typing it. Its name starts with MENDERY_SECRET_."
            self.add(
                key, forms.CharField(label="Or a server variable", help_text=text, required=False)
            )

    @property
    def table(self) -> dict[str, Value]:
        table = super().table
        if self.kind == "wordpress" and "base_url" in self.changed_data:
            table["base_url"] = WORDPRESS_SCREENS.sub("", table["base_url"])
        return {"folder": self.name} | table if self.kind == "static" else table

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        has_variable = any(value for key, value in {**self.seen, **data}.items() if "_env" in key)
        if "credential" in self.fields and not (self.errors or data["credential"] or has_variable):
            moved = address_in(self.table).rstrip("/") != address_in(self.seen).rstrip("/")
            if moved:
                again = "A credential is only ever sent to the address that it was typed for."
                self.add_error("credential", f"Type it. {again}" if self.seen else "Type it.")
        return data
