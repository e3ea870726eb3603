"""The forms for an account, a team, a routing rule and a channel."""

from typing import Any

from django import forms

from jobs.accounts.models import Team
from jobs.accounts.roles import Ability, Role
from jobs.models import AlertKind, Notification, Pipeline, Site
from jobs.pipelines.bound import step_label
from jobs.planning.contract import RISKS
from jobs.policy.routing import repairers
from jobs.sdk.codes import CATALOGUE
from jobs.sdk.registry import STEPS
from repair.actions.save_user import ROLES_FOR_LEADS
from repair.actions.try_pipeline import no_page_has
from repair.forms.stored import StoredForm

ROLES = {
    Role.VIEWER: "Viewer: reads everything",
    Role.EDITOR: "Editor: repairs jobs",
    Role.REVIEWER: "Reviewer: decides reviews",
    Role.LEAD: "Lead: both, and sets things up",
    Role.ENGINEER: "Engineer: runs the server",
}
CHANNEL_KINDS = {"slack": "Slack", "email": "Email"}


class ListField(forms.CharField):
    """Names, with commas between."""

    def to_python(self, value: Any) -> list[str]:  # type: ignore[override]
        return [
            name for part in (super().to_python(value) or "").split(",") if (name := part.strip())
        ]

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value


class AccountForm(StoredForm):
    what = "user"

    def add_inputs(self) -> None:
        if "name" in self.fields:
            self.add("name", forms.CharField(label="User name", max_length=150))
        self.add("email", forms.EmailField(required=False))
        offered = Role if self.actor.can(Ability.OPERATE) else ROLES_FOR_LEADS
        self.add_ticks("roles", "Roles", [(role.value, ROLES[role]) for role in offered])
        self.fields["roles"].required = True
        if self.stored_name:
            label = "Active. Unticking ends their sessions and tokens, and frees their jobs"
            self.add_tick("active", label, default=True)

    @property
    def name(self) -> str:
        return self.stored_name or str(self.cleaned_data["name"])


class TeamForm(StoredForm):
    what = "team"

    def add_inputs(self) -> None:
        names = {*repairers().values_list("username", flat=True), *self.seen.get("members", ())}
        self.add_ticks("members", "Members", [(name, name) for name in sorted(names)])


class RuleForm(StoredForm):
    what = "rule"

    def add_inputs(self) -> None:
        pipelines = Pipeline.objects.filter(is_task=False).values_list("name", "label")
        self._choose("pipeline", "A job of the pipeline", dict(pipelines))
        self._choose(
            "site", "On the site", _own_labels(Site.objects.values_list("name", flat=True))
        )
        self._choose("code", "That stopped because", {c: e.label for c, e in CATALOGUE.items()})
        self._choose("step", "At the step", {name: step_label(name) for name in STEPS})
        text = "A pattern, such as /money/*."
        self.add("path", forms.CharField(label="With the URL path", help_text=text, required=False))
        self._choose("risk", "And the risk", _own_labels(RISKS))
        teams, people = Team.objects.all(), repairers()
        self._choose("team", "Goes to the team", _own_labels(map(str, teams)), "No team")
        self._choose("person", "And is owned by", _own_labels(map(str, people)), "Nobody")
        text = "With commas between. Empty allows all."
        field = ListField(label="Editors may change only", help_text=text, required=False)
        self.add("fields", field, [])
        text = "Rules with lower numbers are tried first."
        self.add("order", forms.IntegerField(min_value=0, help_text=text), 100)
        self.add_tick("exclusive", "No other editor may change it. Leads still may", default=False)
        self.add_tick("active", "The rule is in use", default=True)

    def clean_fields(self) -> list[str]:
        names: list[str] = self.cleaned_data["fields"]
        new = [name for name in names if name not in self.seen.get("fields", ())]
        if unknown := list(no_page_has(new, [*Pipeline.objects.filter(is_task=False)])):
            raise forms.ValidationError(" ".join(unknown))
        return names

    def _choose(self, key: str, label: str, labels: dict[str, str], empty: str = "Any") -> None:
        """Add a choice. What is stored stays among its options, or a save would drop it."""
        options = _own_labels(filter(None, [self.seen.get(key)])) | labels
        choices = [("", empty), *sorted(options.items(), key=lambda pair: pair[1])]
        self.add(key, forms.ChoiceField(label=label, choices=choices, required=False))


class ChannelForm(StoredForm):
    what = "channel"

    def add_inputs(self) -> None:
        variable = self.seen.get("url_env", "")
        if self.kind == "email":
            text = "Addresses, with commas between."
            self.add("to", ListField(label="Send to", help_text=text), [])
        elif self.kind == "slack" and (self.actor.can(Ability.OPERATE) or not variable):
            text = "From Slack's “Incoming Webhooks”. It is stored encrypted."
            self.add_credential("Webhook address", text, variable)
            self.fields["credential"].required = not self.seen
        self.add_tick("takes_alerts", "It takes alerts", default=True)
        self.add_ticks("alerts", "Only these alerts", AlertKind.choices, "None ticked is all.")
        self.add_ticks("notifications", "It also takes", Notification.Kind.choices)
        pipelines = Pipeline.objects.order_by("label").values_list("name", "label")
        self.add_ticks("pipelines", "Only from these pipelines", pipelines, "None ticked is all.")
        label = "Hours between summaries of the waiting reviews"
        field = forms.IntegerField(label=label, min_value=1, max_value=168, required=False)
        self.add("reviews_every_hours", field, None)
        self.add_tick("active", "The channel is in use", default=True)


def _own_labels(names: Any) -> dict[str, str]:
    return {name: name for name in names}
