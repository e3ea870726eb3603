"""Teams, the rules that route failures to them, and API tokens."""

from django import forms
from django.contrib import admin

from jobs.accounts.models import Team, Token
from jobs.models import Rule
from jobs.pipelines.schema import RuleDefinition
from repair.actions.save_rule import save_rule
from repair.actions.save_team import save_team
from repair.actions.tokens import revoke_token
from repair.admin.base import ActionForm, NamedAdmin, ReadOnlyAdmin, with_reason

RULE_KEYS = list(RuleDefinition.model_fields)


class TeamForm(ActionForm[Team]):
    def perform(self) -> Team:
        name, members = self.value_of("name"), [str(user) for user in self.cleaned_data["members"]]
        save_team(self.actor, name, {"members": members}, reason=self.cleaned_data["reason"])
        return Team.objects.get(name=name)


@admin.register(Team)
class TeamAdmin(NamedAdmin[Team]):
    form = TeamForm
    fields = ["name", "members", "reason"]
    filter_horizontal = ["members"]


class RuleForm(ActionForm[Rule]):
    editable = forms.CharField(
        required=False, help_text="The only fields that editors may change, with commas between."
    )

    def perform(self) -> Rule:
        data = self.cleaned_data
        rule = {key: data[key] for key in RULE_KEYS if key != "fields"}
        rule |= {key: str(data[key] or "") for key in ("team", "person")}
        rule["fields"] = [name for name in map(str.strip, data["editable"].split(",")) if name]
        save_rule(self.actor, self.value_of("name"), rule, reason=data["reason"])
        return Rule.objects.get(name=self.value_of("name"))

    def get_initial_for_field(self, field: forms.Field, field_name: str) -> object:
        if field_name == "editable":
            return ", ".join(self.instance.fields)
        return super().get_initial_for_field(field, field_name)


@admin.register(Rule)
class RuleAdmin(NamedAdmin[Rule]):
    form = RuleForm
    fields = ["name", *(key for key in RULE_KEYS if key != "fields"), "editable", "reason"]
    list_display = ["name", "order", "active", "pipeline", "code", "team", "person", "exclusive"]


@admin.register(Token)
class TokenAdmin(ReadOnlyAdmin[Token]):
    list_display = ["start", "user", "pipeline", "created_at", "used_at", "revoked_at"]
    exclude = ["digest"]
    actions = [with_reason(revoke_token, "Revoke")]
