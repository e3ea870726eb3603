"""Every route by which unapproved content might reach a site. A new route gets a test here."""

import tomllib
from contextlib import suppress

import pytest
from django.urls import reverse

from jobs.errors import Conflict, NotAllowed, Refusal
from jobs.models import Decision, Pipeline, Scope, State
from jobs.pipelines import toml
from repair.actions.abandon import abandon
from repair.actions.block import block
from repair.actions.edit_pipeline import Edit, edit_pipeline
from repair.actions.hide import restore, withdraw
from repair.actions.hold import hold, release_hold
from repair.actions.pause import pause
from repair.actions.pick_up import pick_up
from repair.actions.repair import repair
from repair.actions.resume import resume
from repair.actions.review import review
from repair.actions.roll_back import roll_back
from repair.actions.set_contract import set_contract
from repair.actions.take_url import take_url
from repair.actions.unblock import unblock
from repair.actions.waive import waive
from repair.batches.steer import resume_batch, start_batch
from tests.support.batches import EVERY_JOB, counts, drawn, read, started
from tests.support.pages import form_data, parse
from tests.support.scenario import FOUR_GATES, TOWNS, town, with_step

DEAL = town(1, "Deal")
NEW_BODY = tomllib.loads(TOWNS)["templates"] | {"body": "Unapproved {{ name }}."}


@pytest.fixture
def waiting(scenario):
    """At its first gate."""
    scenario.apply(gates=FOUR_GATES)
    return scenario.run(DEAL)


@pytest.fixture
def approved(scenario, waiting, reviewer):
    """Every gate has just been approved, and no worker has picked it up yet."""
    return review(reviewer, waiting, Decision.APPROVE, gates=FOUR_GATES)


def bring_back(scenario, editor):
    """Import the row of a page whose first job was dropped, and pick up the rest of it."""
    dropped = scenario.job(1)
    assert scenario.run(DEAL | {"unused": "changed"}).failure.code == "work_set_aside"
    repair(editor, pick_up(editor, dropped, reason="It is wanted."), reason="It is wanted.")


def assert_held(scenario, at="source_review"):
    scenario.run()
    job = scenario.job(1)
    assert (job.state, job.step) == (State.AWAITING_REVIEW, at)
    assert (job.page.is_live, list(scenario.folder.rglob("*"))) == (False, [])


def test_what_was_approved_does_go_live(scenario, approved):
    scenario.run()

    assert "Deal is a town in Kent." in scenario.html("/deal/")


@pytest.mark.parametrize("scope", Scope)
def test_by_a_rerun(scenario, waiting, engineer, scope):
    for _ in range(3):
        repair(engineer, waiting, rerun=scope, reason="Push it through.")
        assert_held(scenario)


@pytest.mark.parametrize(("stop", "go"), [(pause, resume), (block, unblock)])
def test_by_stopping_and_going_on(scenario, waiting, editor, stop, go):
    go(editor, stop(editor, waiting, reason="Stop."), reason="Go.")

    assert_held(scenario)


@pytest.mark.parametrize("rerun", [None, *Scope])
@pytest.mark.parametrize("field", ["title", "body", "description", "region"])
def test_by_an_edit_after_approval(scenario, approved, editor, field, rerun):
    repair(editor, approved, values={field: "Unapproved"}, rerun=rerun, reason="Edit.")

    assert_held(scenario)


@pytest.mark.parametrize(
    "values", [{"path": "/x/"}, {"robots": "noindex"}, {"canonical": "https://x.example/"}]
)
def test_by_a_new_address_after_approval(scenario, approved, editor, values):
    repair(editor, approved, values=values, reason="Edit.")

    assert_held(scenario, at="approval")


def test_by_an_edit_in_the_last_step_before_publishing(scenario, reviewer, editor, script):
    scenario.apply(gates=["approval"], steps=with_step("scripted", before="publish"))
    job = review(reviewer, scenario.run(DEAL), Decision.APPROVE)
    edit = {"values": {"body": "Unapproved"}, "rerun": None, "reason": "Edit."}
    script.append(lambda context: repair(editor, job, **edit) and None)

    assert_held(scenario, at="approval")


def test_by_an_edit_while_the_reviewer_reads(scenario, waiting, editor, reviewer, as_):
    client, address = as_(reviewer), reverse("job_review", args=[waiting.pk])
    shown = client.get(address)
    repair(editor, waiting, values={"body": "Unapproved"}, reason="Edit.")
    scenario.run()
    answer = client.post(
        address, form_data(shown, "#review") | {"gate": FOUR_GATES, "do": "approve"}
    )

    assert answer.status_code == 409
    assert client.get(parse(shown).css_first("iframe").attrs["src"]).status_code == 409
    assert_held(scenario)


def test_by_a_reimport_after_approval(scenario, approved):
    scenario.add(town(1, "Deal", "Unapproved"))

    assert_held(scenario)


def test_by_a_reimport_of_a_live_page(scenario, approved):
    scenario.run()
    job = scenario.run(town(1, "Deal", "Unapproved"))

    assert (job.state, job.page.live_revision) == (State.AWAITING_REVIEW, 1)
    assert "Unapproved" not in scenario.html("/deal/")


def test_by_a_reimport_after_a_rejection(scenario, waiting, reviewer, editor):
    review(reviewer, waiting, Decision.APPROVE, gates=FOUR_GATES[:3])
    scenario.run()
    review(reviewer, waiting, Decision.REJECT, note="No.")
    bring_back(scenario, editor)

    assert_held(scenario)


def test_by_a_changed_template(scenario, approved):
    scenario.apply(gates=FOUR_GATES, templates=NEW_BODY)

    assert_held(scenario)


def test_by_a_template_that_changes_while_the_reviewer_reads(scenario, waiting, reviewer):
    scenario.apply(gates=FOUR_GATES, templates=NEW_BODY)
    review(reviewer, waiting, Decision.APPROVE, gates=FOUR_GATES)

    assert_held(scenario)


def test_by_outrunning_a_gate_that_is_added_in_mid_job(scenario, script):
    steps = with_step("scripted", before="publish")
    scenario.apply(steps=steps)
    script.append(lambda context: scenario.apply(steps=steps, gates=["legal"]) and None)
    scenario.add(DEAL)

    assert_held(scenario, at="legal_review")


def test_by_a_step_that_rewrites_the_text_after_each_review(scenario, reviewer, editor, script):
    scenario.apply(gates=["source"], steps=with_step("rewriting", before="assign_url"))
    script.extend([lambda context: {"body": "Reviewed"}, lambda context: {"body": "Unapproved"}])
    job = review(reviewer, scenario.run(DEAL), Decision.APPROVE)
    repair(editor, job, reason="Again.")

    assert_held(scenario)


def test_by_a_step_that_changes_the_text_after_preflight(scenario, reviewer, script):
    scenario.apply(gates=["source"], steps=with_step("rewriting", before="publish"))
    script.append(lambda context: {"body": "Unapproved"})
    scenario.add(DEAL)

    assert scenario.approve_everything(1, reviewer).state == State.COMPLETED
    assert "Unapproved" not in scenario.html("/deal/")


def test_by_a_step_of_ones_own_that_publishes_before_the_gates(scenario, script):
    scenario.apply(gates=["source"], steps=with_step("announcing"))
    calls = []
    script.append(calls.append)

    assert (scenario.run(DEAL).failure.code, calls) == ("misconfigured", [])


def test_by_taking_the_gates_out_of_the_pipeline_in_the_admin(scenario, waiting, engineer, as_):
    pipeline = Pipeline.objects.get()
    text = toml.dumps(pipeline.definition | {"gates": []})
    address = reverse("admin:jobs_pipeline_change", args=[pipeline.pk])
    form = form_data(as_(engineer).get(address), "#content-main form")
    assert as_(engineer).post(address, form | {"text": text, "reason": "Hurry."}).status_code == 302
    repair(engineer, waiting, rerun=Scope.JOB, reason="Hurry.")

    assert_held(scenario)


def test_by_editing_the_job_or_adding_a_review_in_the_admin(scenario, waiting, engineer, as_):
    client = as_(engineer)
    job = client.post(reverse("admin:jobs_job_change", args=[waiting.pk]), {"gates": "[]"})
    added = client.post(reverse("admin:jobs_review_add"), {"decision": "approve"})

    assert (job.status_code, added.status_code) == (403, 403)
    assert_held(scenario)


def test_by_releasing_a_hold(scenario, waiting, engineer):
    hold(engineer, waiting.pipeline, reason="Hold.")
    release_hold(engineer, waiting.pipeline, reason="Release.")

    assert_held(scenario)


def test_by_changing_the_contract(scenario, waiting, lead):
    with pytest.raises(Refusal, match="does not let you drop"):
        set_contract(lead, waiting, {"gates": []}, reason="Hurry.")

    assert_held(scenario)


def test_by_abandoning_a_job_to_be_rid_of_its_standing_condition(scenario, editor):
    scenario.add(DEAL)
    job = set_contract(
        editor, scenario.job(1), {"gates": FOUR_GATES[:3]}, reason="It is about money."
    )
    with pytest.raises(NotAllowed, match="takes a lead"):
        set_contract(editor, job, {"gates": []}, reason="Hurry.")
    abandon(editor, job, reason="Start again.")
    bring_back(scenario, editor)

    assert_held(scenario)


@pytest.mark.parametrize("pipeline", [{"risk": "high"}, {"steps": with_step("by_model")}])
def test_by_naming_no_gates_for_risky_or_model_written_content(scenario, pipeline):
    scenario.apply(gates=[], **pipeline)
    scenario.add(DEAL)

    assert_held(scenario, at="approval")


def test_by_a_reimport_once_the_gate_that_rejected_it_has_gone(scenario, waiting, reviewer, editor):
    review(reviewer, waiting, Decision.REJECT, note="No.")
    scenario.apply(gates=[])
    bring_back(scenario, editor)

    assert_held(scenario)


def test_by_a_waiver(scenario, editor):
    scenario.apply(gates=FOUR_GATES, limits={"title": {"max": 2}}, waivable=["too_long"])
    waive(editor, scenario.run(DEAL), code="too_long", field="title", reason="Fine.")

    assert_held(scenario)


def test_by_a_leads_edit_of_the_template(scenario, approved, lead):
    edit_pipeline(lead, approved.pipeline, Edit(templates=NEW_BODY), reason="Better.")

    assert_held(scenario)
    with pytest.raises(Refusal, match="someone else must approve"):
        review(lead, approved, Decision.APPROVE)


def test_by_being_moved_out_of_another_pages_way(scenario, approved, editor):
    scenario.run()
    take_url(editor, scenario.run(town(2, "Deal", "Essex")), reason="Bigger.")
    scenario.run()

    assert (scenario.job(1).step, scenario.sitemap()) == ("approval", ["/deal/"])


def test_by_the_api(scenario, approved, lead, api):
    api(lead, "jobs", pipeline="towns", key="1", fields={"name": "Deal", "region": "Unapproved"})
    assert_held(scenario)

    api(lead, f"jobs/{approved.pk}/repair", rerun="job", reason="Push it through.")
    assert_held(scenario)


def test_by_a_batch(scenario, waiting, lead):
    edit = {"field": "body", "value": "Unapproved"}
    turns = [("rerun", {"scope": "job"}), ("pause", {}), ("resume", {}), ("edit", edit)]
    for action, arguments in turns:
        batch = started(lead, action, EVERY_JOB, **arguments)
        scenario.run()
        assert counts(batch) == {"succeeded": 1}

    assert_held(scenario)


@pytest.mark.parametrize("after_the_start", [False, True])
@pytest.mark.parametrize("change", ["edit", "import", "template", "risk", "no longer allowed"])
def test_by_a_change_during_a_review_by_sample(scenario, reviewer, lead, change, after_the_start):
    pipeline = {"gates": FOUR_GATES, "review_sample": 1}
    scenario.apply(**pipeline)
    scenario.run(*map(town, range(8)))
    batch = read(reviewer, drawn(reviewer))
    job = batch.items.filter(sampled_as="").latest("id").job
    changes = {
        "edit": lambda: repair(lead, job, values={"body": "Unapproved"}, reason="Edit."),
        "import": lambda: scenario.add(town(job.page.key, region="Unapproved")),
        "template": lambda: scenario.apply(**pipeline, templates=NEW_BODY),
        "risk": lambda: set_contract(lead, job, {"risk": "high"}, reason="It is about money."),
        "no longer allowed": lambda: scenario.apply(gates=FOUR_GATES),
    }
    moves = [changes[change], lambda: start_batch(reviewer, batch)]
    for move in moves[::-1] if after_the_start else moves:
        with suppress(Conflict):
            move()
    scenario.run()
    with suppress(Conflict):
        resume_batch(reviewer, batch, reason="Push it through.")
    scenario.run()

    after = scenario.job(job.page.key)
    assert (after.state, after.page.is_live) == (State.AWAITING_REVIEW, False)
    assert len(scenario.sitemap()) == (0 if change in ("template", "no longer allowed") else 7)


def test_by_a_roll_out(scenario, approved, lead):
    scenario.run()
    scenario.apply(gates=FOUR_GATES, templates=NEW_BODY)
    started(lead, "roll_out", EVERY_JOB)
    scenario.run()

    assert scenario.job(1).state == State.AWAITING_REVIEW
    assert "Unapproved" not in scenario.html("/deal/")


@pytest.mark.parametrize("field", ["author", "tags", "aliases", "link_targets"])
def test_by_what_stands_beside_the_text(scenario, reviewer, field):
    scenario.run(town(2))
    scenario.apply(gates=["approval"])
    scenario.add(DEAL)
    scenario.approve_everything(1, reviewer)
    job = scenario.run(DEAL | {field: "/town-2/" if field == "link_targets" else "/unapproved/"})

    assert (job.state, job.page.live_revision) == (State.AWAITING_REVIEW, 1)


def test_by_restoring_or_rolling_back(scenario, approved, lead, reviewer):
    scenario.run()
    withdraw(lead, approved, reason="Out.")
    scenario.run(DEAL | {"region": "Unapproved"})
    with pytest.raises(Refusal, match="Work by command line is open"):
        restore(lead, approved, reason="Back.")
    scenario.run()
    assert (scenario.job(1).state, scenario.page(1).is_live) == (State.AWAITING_REVIEW, False)

    scenario.approve_everything(1, reviewer)
    restore(lead, approved, reason="Back.")
    scenario.run()
    assert "Unapproved" in scenario.html("/deal/")
    roll_back(lead, approved, reason="The old text is not approved any more.")
    scenario.run()
    assert (scenario.job(1).state, "Kent" in scenario.html("/deal/")) == (
        State.AWAITING_REVIEW,
        False,
    )
