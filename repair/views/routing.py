"""The screens for teams, and for the rules that route failures to them."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.models import Team
from jobs.accounts.roles import Ability
from jobs.models import Rule
from jobs.pipelines.bound import step_label
from jobs.sdk.codes import look_up
from jobs.values import Fields
from repair.actions.save_rule import definition_of, save_rule
from repair.actions.save_team import save_team
from repair.forms.people import RuleForm, TeamForm
from repair.queries.routed import jobs_taken
from repair.views.guards import requires
from repair.views.stored import done, edit_stored, saved

MATCHED_ON = ("order", "active", "pipeline", "site", "step", "code", "path", "risk")


@require_safe
@requires(Ability.MANAGE)
def index(request: HttpRequest, actor: Actor) -> HttpResponse:
    rules = list(Rule.objects.select_related("team", "person"))
    taken, unread = jobs_taken(rules)
    context = {
        "teams": Team.objects.prefetch_related("members").order_by("name"),
        "rules": [(rule, _conditions(rule), taken[rule.name]) for rule in rules],
        "unread": unread,
    }
    return render(request, "console/set_up/routing.html", context)


def _conditions(rule: Rule) -> list[str]:
    said = [rule.pipeline, rule.site and f"on {rule.site}", rule.path]
    said += [rule.risk and f"{rule.risk} risk", rule.step and f"at {step_label(rule.step)}"]
    return list(filter(None, [*said, rule.code and look_up(rule.code).label]))


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.MANAGE)
def team(request: HttpRequest, actor: Actor, name: str = "") -> HttpResponse:
    def stored() -> Fields:
        return get_object_or_404(Team, name=name).definition if name else {}

    def submit(form: TeamForm) -> HttpResponse:
        changed = save_team(actor, form.name, form.table, reason=form.reason, seen=form.seen)
        return done(request, saved(form, changed=changed), reverse("routing"))

    form = TeamForm(actor, name, stored(), request.POST or None)
    return edit_stored(request, form, submit, "console/set_up/team.html", stored)


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.MANAGE)
def rule(request: HttpRequest, actor: Actor, name: str = "") -> HttpResponse:
    def stored() -> Fields:
        return definition_of(get_object_or_404(Rule, name=name)) if name else {}

    def submit(form: RuleForm) -> HttpResponse | dict[str, Any]:
        if request.POST.get("do") == "try":
            return _would_take(form.name, form.table)
        changed = save_rule(actor, form.name, form.table, reason=form.reason, seen=form.seen)
        return done(request, saved(form, changed=changed), reverse("routing"))

    form = RuleForm(actor, name, stored(), request.POST or None)
    if request.POST.get("do") == "try" and not name:
        form.fields["name"].required = False
    now = {} if form.is_bound else _would_take(name, form.seen)
    return edit_stored(request, form, submit, "console/set_up/rule.html", stored, **now)


def _would_take(name: str, table: Fields) -> dict[str, Any]:
    proposed = Rule(name=name, **{key: table[key] for key in MATCHED_ON if key in table})
    taken, unread = jobs_taken([proposed, *Rule.objects.exclude(name=name)])
    return {"takes": {"jobs": taken[name], "unread": unread}}
