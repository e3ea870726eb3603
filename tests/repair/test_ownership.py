import pytest
from django.utils import timezone

from jobs.errors import NotAllowed, Refusal
from jobs.models import Decision, Job, State
from repair.actions.abandon import abandon
from repair.actions.claim import claim
from repair.actions.claim_next import claim_next
from repair.actions.hand_over import hand_over
from repair.actions.pause import pause
from repair.actions.pick_up import pick_up
from repair.actions.repair import repair
from repair.actions.review import review
from repair.actions.revise import revise
from repair.actions.set_contract import set_contract
from repair.actions.take_over import take_over
from tests.support.pages import parse, text_of
from tests.support.scenario import town


@pytest.fixture
def rules(scenario, editor, colleague):
    scenario.apply()
    return lambda **rules: scenario.configure(team={"seo": {"members": ["editor"]}}, rule=rules)


@pytest.mark.parametrize(
    ("key", "matching", "other"),
    [
        ("step", "assign_url", "validate"),
        ("code", "url_conflict", "too_long"),
        ("path", "/ash*", "/money/*"),
        ("risk", "low", "high"),
        ("pipeline", "towns", "villages"),
        ("site", "atlas", "other"),
    ],
)
def test_the_first_rule_that_matches_gets_the_failure(scenario, rules, key, matching, other):
    scenario.configure(site={"other": scenario.site | {"folder": "other"}})
    scenario.apply("villages")
    rules(
        a={"order": 3, "person": "colleague"},
        b={"order": 2, key: matching, "team": "seo"},
        c={"order": 1, key: other, "person": "colleague"},
    )
    job = scenario.conflict()

    assert (job.team.name, job.owner) == ("seo", None)


def test_a_new_rule_routes_the_queue_and_next_job_follows_it(
    scenario, rules, editor, colleague, as_
):
    scenario.run(town(3, region=""))
    scenario.conflict()
    rules(urls={"code": "url_conflict", "team": "seo"})
    scenario.run()

    assert text_of(as_(editor).get("/"), ".tabs") == "Mine 1 Unassigned 1 All 2"
    assert (claim_next(editor), claim_next(colleague)) == (scenario.job(2), scenario.job(3))


def test_an_exclusive_rule_keeps_other_editors_out_but_not_leads(
    scenario, rules, editor, colleague, lead
):
    rules(urls={"code": "url_conflict", "team": "seo", "exclusive": True})
    job = repair(editor, scenario.conflict(), reason="Ours.")

    for action in (claim, lambda *given: pause(*given, reason="Mine.")):
        with pytest.raises(NotAllowed, match="for the team seo, or a lead"):
            action(colleague, job)
    assert claim(lead, job).claimed_by == lead.user


def test_a_rule_says_which_fields_editors_may_change(scenario, rules, editor, lead, as_):
    rules(urls={"fields": ["path"]})
    job = scenario.conflict()
    inputs = parse(as_(editor).get(job.get_absolute_url())).css("[data-field]:not([readonly])")
    assert [node.attrs["data-field"] for node in inputs] == ["path"]

    with pytest.raises(NotAllowed, match="may change only path"):
        repair(editor, job, values={"path": "/new/", "title": "New"}, reason="Fix.")
    repair(editor, job, values={"path": "/new/"}, reason="Fix.")
    assert repair(lead, job, values={"title": "New"}, reason="Fix.").page.title == "New"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"team": "seoo"}, "Did you mean “seo”"),
        ({"code": "url_conflct"}, "“url_conflict”"),
        ({"exclusive": True}, "needs a team"),
    ],
)
def test_a_rule_that_could_protect_nothing_is_refused(rules, rule, message):
    with pytest.raises(Refusal, match=message):
        rules(bad=rule)


def test_a_job_is_handed_over_and_taken_over_on_the_record(
    scenario, editor, colleague, viewer, lead
):
    job = claim(editor, scenario.conflict())
    with pytest.raises(Refusal, match="cannot go to viewer"):
        hand_over(editor, job, to="viewer", reason="Yours.")
    hand_over(editor, job, to="colleague", reason="I am off.")
    take_over(lead, job, reason="It is urgent.")

    moves = job.events.filter(action__endswith="_over").order_by("id")
    assert [(e.actor, e.changes[0]["old"], e.changes[0]["new"]) for e in moves] == [
        ("editor", "editor", "colleague"),
        ("lead", "colleague", "lead"),
    ]


def test_a_claim_lapses_only_when_it_is_left_idle(scenario, editor):
    job = claim(editor, scenario.conflict())
    Job.objects.filter(pk=job.pk).update(claimed_until=timezone.now())
    repair(editor, job, values={"title": "At work"}, rerun=None, reason="Edit.")
    scenario.run()
    assert scenario.job(2).claimed_by == editor.user

    Job.objects.filter(pk=job.pk).update(claimed_until=timezone.now())
    scenario.run()
    assert (scenario.job(2).claimed_by, job.events.latest("id").reason) == (
        None,
        "editor had left it idle.",
    )


@pytest.fixture
def sensitive_change(scenario, lead):
    scenario.apply(sensitive=["region"], self_approval=True)
    repair(lead, scenario.run(town(1, "Deal", "")), values={"region": "Kent"}, reason="Known.")
    scenario.run()
    return scenario.job(1)


def test_a_sensitive_change_needs_a_second_person_even_in_a_team_of_one(
    scenario, sensitive_change, lead, reviewer, as_
):
    job = sensitive_change
    with pytest.raises(Refusal, match="a second person must approve"):
        review(lead, job, Decision.APPROVE)
    with pytest.raises(Refusal, match="does not let you drop"):
        set_contract(lead, job, {"gates": []}, reason="Hurry.")
    assert text_of(as_(reviewer).get(f"/jobs/{job.pk}/review/"), ".changes") == "Region Kent"

    assert scenario.approve_everything(1, reviewer).state == State.COMPLETED
    assert scenario.run(town(1, "Deal-on-Sea", "")).state == State.COMPLETED


def test_a_sensitive_change_that_is_abandoned_and_picked_up_faces_its_gate_again(
    scenario, sensitive_change, lead
):
    abandon(lead, sensitive_change, reason="Start again.")
    scenario.add(town(1, "Deal", "", unused="x"))
    repair(lead, pick_up(lead, sensitive_change, reason="After all."), reason="Go on.")
    scenario.run()

    assert scenario.job(1).stage == "needs_sensitive_change_review"


def test_a_sensitive_change_that_is_taken_back_needs_nobody(scenario, sensitive_change, lead):
    repair(lead, sensitive_change, resets=["region"], reason="The sheet is being fixed.")

    assert scenario.run(town(1, "Deal", "Essex")).state == State.COMPLETED


@pytest.mark.parametrize("dodge", ["another failure", "a new job", "a higher risk"])
def test_an_editor_cannot_get_out_from_under_a_rule(scenario, rules, editor, dodge):
    rules(gaps={"code": "missing_field", "risk": "low", "fields": ["region"]})
    scenario.run(town(1))
    job = scenario.run(town(1, region=""))
    if dodge == "another failure":
        repair(editor, job, values={"region": "{{ x }}"}, reason="Sly.")
    elif dodge == "a new job":
        job = revise(editor, abandon(editor, job, reason="Sly."), reason="Sly.")
    else:
        set_contract(editor, job, {"risk": "medium"}, reason="Sly.")
    scenario.run()

    with pytest.raises(NotAllowed, match="may change only region"):
        repair(editor, job, values={"body": "Mine"}, reason="Now.")
