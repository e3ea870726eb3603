"""Nobody is offered, given or left with a job that they may not repair."""

import json

import pytest
from django.core.management import CommandError, call_command

from jobs.accounts.actors import COMMAND_LINE
from jobs.accounts.models import User
from jobs.errors import Refusal
from jobs.models import Job
from repair.actions.claim import claim
from repair.actions.hand_over import hand_over
from repair.actions.pause import pause
from repair.actions.propose import propose
from repair.actions.repair import repair
from repair.actions.save_rule import save_rule
from repair.actions.save_team import save_team
from repair.actions.save_user import save_user
from repair.actions.set_contract import set_contract
from repair.forms.batch import BatchForm
from repair.forms.contract import ContractForm, ProposalForm
from tests.support.batches import previewed, reasons
from tests.support.pages import parse, text_of
from tests.support.scenario import town

URLS = {"code": "url_conflict", "team": "seo", "exclusive": True}
KEPT = "The rule urls keeps this job for the team seo, or a lead."
EXCLUDED = {
    "colleague": KEPT,
    "viewer": "viewer has no role that may repair jobs.",
    "reviewer": "reviewer has no role that may repair jobs.",
    "gone": "The account gone is deactivated.",
}


@pytest.fixture(autouse=True)
def team(scenario, editor, colleague, viewer, reviewer, lead):
    save_user(COMMAND_LINE, User(username="gone", is_active=False), roles=["editor"], reason="-")
    scenario.apply()
    scenario.configure(team={"seo": {"members": ["editor", "viewer"]}})


@pytest.fixture
def kept(scenario):
    scenario.configure(rule={"urls": URLS})
    return scenario.conflict()


def give_roles(name, *roles):
    save_user(COMMAND_LINE, User.objects.get(username=name), roles=roles, reason="New work.")


def offered(form, name):
    return [value for value, _ in form.fields[name].choices if value]


def releases(job):
    found = job.events.filter(action="released", automatic=False)
    return [(event.changes[0]["old"], event.reason) for event in found]


@pytest.mark.parametrize(("name", "why"), EXCLUDED.items())
def test_no_route_gives_them_the_job(scenario, kept, lead, api, name, why):
    with pytest.raises(Refusal, match=why):
        hand_over(lead, kept, to=name, reason="Yours.")
    reply = api(lead, f"jobs/{kept.pk}/contract", terms={"owner": name}, reason="Yours.")
    assert why in reply.content.decode()
    terms = json.dumps({"owner": name})
    with pytest.raises(CommandError, match=why):
        call_command("contract", kept.pk, "--terms", terms, "--reason", "Yours.", "--as", "lead")
    try:
        said = reasons(previewed(lead, "assign", {"jobs": [kept.pk]}, to=name))["2"]
    except Refusal as refusal:  # Someone who may repair nothing is refused before the preview.
        said = str(refusal)
    assert why in said

    assert (scenario.job(2).owner, scenario.job(2).claimed_by) == (None, None)


def test_no_list_offers_them(scenario, kept, editor, as_):
    options = parse(as_(editor).get(kept.get_absolute_url())).css(".claim option")
    assert [option.text() for option in options] == ["lead"]
    assert offered(ContractForm(kept), "owner") == ["editor", "lead"]
    assert offered(BatchForm(Job.objects.in_repair(), "queue"), "to") == ["editor", "lead"]
    assert offered(ProposalForm(), "owner") == ["colleague", "editor", "lead"]

    scenario.run(town(3, region=""))
    assert "colleague" in offered(BatchForm(Job.objects.in_repair(), "queue"), "to")


def test_the_admin_offers_a_rule_or_a_team_only_those_who_repair(engineer, as_):
    for model, name in [("jobs/rule", "person"), ("accounts/team", "members")]:
        options = parse(as_(engineer).get(f"/admin/{model}/add/")).css(f"#id_{name} option")
        names = [option.text() for option in options if option.attrs["value"]]
        assert names == ["colleague", "editor", "engineer", "lead"]


def test_a_rule_or_a_proposal_cannot_name_someone_who_does_not_repair(scenario, reviewer):
    with pytest.raises(Refusal, match="cannot give jobs to viewer"):
        scenario.configure(rule={"urls": {"person": "viewer"}})
    with pytest.raises(Refusal, match="cannot go to reviewer"):
        propose(reviewer, scenario.apply(), title="Tides", terms={"owner": "reviewer"})


def test_a_team_gives_nothing_to_a_member_who_does_not_repair(kept, viewer, as_):
    assert text_of(as_(viewer).get("/"), ".tabs") == "Mine 0 Unassigned 0 All 1"


@pytest.mark.parametrize("name", EXCLUDED)
@pytest.mark.parametrize("rule", [{}, {"path": "/elsewhere/*", "code": ""}])
def test_a_pipelines_owner_gets_only_the_jobs_that_they_may_repair(scenario, name, rule):
    scenario.apply(contract={"owner": name})
    scenario.configure(rule={"urls": URLS, "other": URLS | rule})
    job = scenario.conflict()

    assert (job.owner, job.team.name) == (None, "seo")
    assert ContractForm(job).initial["owner"] == ""


def test_a_new_rule_frees_the_claim_of_someone_whom_it_excludes(scenario, editor, colleague):
    job = claim(colleague, scenario.conflict())
    other = claim(colleague, scenario.run(town(3, region="")))
    save_rule(COMMAND_LINE, "urls", URLS, reason="They know best.")

    assert (releases(job), releases(other)) == ([("colleague", KEPT)], [])
    assert claim(editor, job).claimed_by == editor.user


def test_a_new_rule_takes_a_paused_job_from_its_owner(scenario, lead):
    job = pause(lead, scenario.conflict(), reason="Wait.")
    set_contract(lead, job, {"owner": "colleague"}, reason="Yours.")
    scenario.configure(rule={"urls": URLS})
    scenario.run()

    assert scenario.job(2).owner is None
    assert job.events.get(action="owner_changed").reason == "colleague may not repair this job."


def test_leaving_the_team_frees_a_claim(kept, lead):
    hand_over(lead, kept, to="editor", reason="Yours.")
    save_team(COMMAND_LINE, "seo", {"members": ["colleague"]}, reason="A swap.")

    assert releases(kept) == [("editor", KEPT)]


def test_moving_to_another_team_together_with_the_rule_frees_nothing(scenario, kept, editor):
    claim(editor, kept)
    teams = {"seo": {"members": []}, "search": {"members": ["editor"]}}
    scenario.configure(team=teams, rule={"urls": URLS | {"team": "search"}})

    assert scenario.job(2).claimed_by == editor.user


def test_a_lead_who_becomes_an_editor_comes_under_the_rule(kept, lead):
    claim(lead, kept)
    give_roles("lead", "editor")

    assert releases(kept) == [("lead", KEPT)]


def test_a_rules_person_has_its_jobs_only_while_they_may_repair(scenario, editor):
    scenario.configure(rule={"urls": {"person": "editor"}})
    scenario.conflict()
    for role, owner in [("reviewer", None), ("editor", editor.user)]:
        give_roles("editor", role)
        scenario.run()
        assert scenario.job(2).owner == owner


def test_a_failure_under_another_rule_frees_the_claim(scenario, editor, colleague):
    scenario.configure(rule={"urls": URLS})
    job = claim(colleague, scenario.run(town(1, "Ashford"), town(2, "Ashford", "")))
    repair(colleague, job, values={"region": "Surrey"}, reason="Known.")
    scenario.run()

    assert releases(job) == [("colleague", KEPT)]
    assert claim(editor, job).claimed_by == editor.user


def test_a_risk_that_brings_another_rule_frees_the_claim(scenario, colleague):
    scenario.configure(rule={"urls": URLS | {"risk": "high"}})
    job = claim(colleague, scenario.conflict())
    with pytest.raises(Refusal, match="cannot go to colleague"):
        set_contract(colleague, job, {"risk": "high", "owner": "colleague"}, reason="Money.")
    set_contract(colleague, job, {"risk": "high"}, reason="Money.")

    assert releases(job) == [("colleague", KEPT)]


def test_a_job_that_a_rule_still_keeps_is_not_offered_as_unassigned(scenario, kept, editor):
    repair(editor, kept, values={"region": "{{ x }}"}, reason="Oops.")
    scenario.run()

    assert (scenario.job(2).code, scenario.job(2).team.name) == ("leftover_template", "seo")
