"""The form for a pipeline's source at an address."""

from django import forms

from jobs.accounts.roles import Ability
from jobs.models import Pipeline
from jobs.pipelines.bound import current
from repair.actions.try_pipeline import columns_of
from repair.forms.people import ListField
from repair.forms.site import AddressField
from repair.forms.stored import StoredForm

GONE = [
    ("ask", "Wait on a list, for a person"),
    ("keep", "Stay as they are"),
    ("withdraw", "Are withdrawn, until the row is back"),
]


class SourceForm(StoredForm):
    what = "pipeline"

    def add_inputs(self) -> None:
        text = "CSV, xlsx or JSON, or the link of a Google sheet that anyone with the link can see."
        self.add("url", AddressField(label="Address", help_text=text, required=False))
        label, text = "Hours between pulls", "Empty pulls it only on demand."
        hours = forms.FloatField(label=label, help_text=text, min_value=0, required=False)
        self.add("every_hours", hours, None)
        text = "If it needs one: a token, or user:password. It is stored encrypted."
        self.add_credential("Credential", text, self.seen.get("secret_env", ""), is_optional=True)
        self.add("gone", forms.ChoiceField(label="Pages whose rows leave it", choices=GONE))
        if self.actor.can(Ability.OPERATE):
            label, text = "Or a server variable", "Its name starts with MENDERY_SECRET_."
            self.add("secret_env", forms.CharField(label=label, help_text=text, required=False))
            label, text = (
                "Private hosts that it may be on",
                "Each as name or name:port, with commas.",
            )
            self.add("allow_hosts", ListField(label=label, help_text=text, required=False), [])
        pipeline = Pipeline.objects.get(name=self.stored_name)
        definition = current(pipeline).definition
        names = dict.fromkeys(
            [*columns_of(pipeline), *definition.templates, *definition.source.wins]
        )
        label = "A new value of the source replaces an editor's correction of"
        text = "In other fields the correction wins, and the difference is listed."
        self.add_ticks("wins", label, [(name, definition.label_of(name)) for name in names], text)
