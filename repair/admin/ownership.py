"""Teams, the rules that route failures to them, and API tokens."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q

from jobs.accounts.models import Team, Token, User
from jobs.models import Rule
from jobs.pipelines.schema import RuleDefinition
from jobs.policy.routing import repairers
from repair.actions.save_rule import save_rule
from repair.actions.save_team import save_team
from repair.actions.tokens import revoke_token
from repair.admin.base import ActionForm, NamedAdmin, ReadOnlyAdmin, with_reason

RULE_KEYS = list(RuleDefinition.model_fields)


def _offer_repairers(field: forms.Field | None, *, chosen: Q) -> None:
    """Offer those who may repair jobs. Those already chosen stay, or a save would drop them."""
    if isinstance(field, forms.ModelChoiceField):
        people = User.objects.filter(Q(pk__in=repairers()) | chosen)
        field.queryset = people.distinct().order_by("username")


class TeamForm(ActionForm[Team]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _offer_repairers(self.fields.get("members"), chosen=Q(teams__in=[self.instance.pk]))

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

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _offer_repairers(self.fields.get("person"), chosen=Q(pk=self.instance.person_id))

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
    list_display = [
        "start",
        "user",
        "pipeline",
        "created_at",
        "used_at",
        "expires_at",
        "revoked_at",
    ]
    exclude = ["digest"]
    actions = [with_reason(revoke_token, "Revoke")]
