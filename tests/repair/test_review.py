import json

import pytest
from django.urls import reverse

from jobs.content.markdown import to_html
from jobs.content.review_hints import hints_for
from jobs.errors import NotAllowed, Refusal
from jobs.models import Decision, Review, State
from repair.actions.hide import withdraw
from repair.actions.repair import repair
from repair.actions.review import Suggestion, review
from repair.actions.set_contract import set_contract
from tests.support.pages import form_data, parse, text_of
from tests.support.scenario import FOUR_GATES, town
from tests.support.threads import at_once


@pytest.fixture
def job(scenario):
    scenario.apply(gates=FOUR_GATES)
    return scenario.run(town(1, "Deal"))


def screen(client, job):
    return client.get(reverse("job_review", args=[job.pk]))


def test_a_job_passes_its_gates_in_order_with_a_stage_for_each(scenario, reviewer):
    scenario.apply(gates=["approval", "source", "legal"])
    stages = [scenario.run(town(1)).stage]
    for _ in range(3):
        stages.append(review(reviewer, scenario.job(1), Decision.APPROVE).stage)
        scenario.run()
        stages.append(scenario.job(1).stage)

    assert stages == [
        *("needs_source_review", "needs_legal_review", "needs_legal_review"),
        *("draft_ready", "technically_validated", "technically_validated", "published"),
    ]
    assert (scenario.job(1).run, scenario.steps_run(1).count("preflight")) == (1, 1)


def test_several_gates_in_one_sitting_are_each_on_record(scenario, job, reviewer, as_):
    client = as_(reviewer)
    page = screen(client, job)
    item = parse(page).css_first("[name=ticked-source]").attrs["value"]
    sent = {"gate": FOUR_GATES, "ticked-source": item, "do": "approve"}
    client.post(page.request["PATH_INFO"], form_data(page, "#review") | sent)
    scenario.run()

    assert [each.gate for each in job.reviews.order_by("id")] == FOUR_GATES
    assert [ticked for _, ticked in job.reviews.get(gate="source").checklist] == [True, False]
    assert (job.events.filter(action="approved").count(), scenario.job(1).state) == (4, "completed")


def test_a_page_stops_on_a_later_check_before_anyone_reads_it(scenario, editor, reviewer):
    scenario.apply(gates=FOUR_GATES)
    job = scenario.run(town(1, canonical="/nowhere/"))
    assert (job.failure.code, job.failure.step) == ("invalid_canonical", "preflight")
    assert not job.events.filter(action="review_requested").exists()

    repair(editor, job, values={"canonical": ""}, reason="It is the original.")
    scenario.run()
    assert (scenario.job(1).step, job.page.revisions.count()) == ("source_review", 0)


def test_a_check_that_fails_while_it_waits_is_said_and_spares_the_next_reviewer(
    scenario, editor, reviewer, as_
):
    original = scenario.run(town(2))
    scenario.apply(gates=FOUR_GATES)
    job = scenario.run(town(1, canonical="/town-2/"))
    withdraw(editor, original, reason="Out of date.")
    scenario.run()
    assert "would fail a check" in text_of(screen(as_(reviewer), job), ".heading ~ .banner")

    review(reviewer, job, Decision.APPROVE)
    scenario.run()
    assert scenario.job(1).failure.code == "invalid_canonical"


def test_after_a_decision_the_next_review_opens(scenario, job, reviewer, as_):
    client, last = as_(reviewer), scenario.run(town(2), town(3))

    def decide(job):
        sent = form_data(screen(client, job), "#review") | {"do": "changes", "note": "No."}
        return client.post(reverse("job_review", args=[job.pk]), sent).url

    expected = [f"/jobs/{each.pk}/review/" for each in (last, job, job)]
    assert [decide(each) for each in (scenario.job(2), last, job)] == expected


def test_the_final_approval_comes_last(job, reviewer):
    with pytest.raises(Refusal, match="comes after the source review"):
        review(reviewer, job, Decision.APPROVE, gates=["approval"])


@pytest.mark.parametrize("role", ["viewer", "editor", "engineer"])
def test_only_reviewers_and_leads_decide(job, request, role):
    with pytest.raises(NotAllowed, match="reviewer or lead role"):
        review(request.getfixturevalue(role), job, Decision.APPROVE)


def test_a_gate_can_name_its_own_reviewers(scenario, reviewer, lead, as_):
    scenario.apply(gates=["legal"], gate={"legal": {"reviewers": ["lead"]}})
    job = scenario.run(town(1))
    tabs = [text_of(as_(actor).get("/reviews/"), ".tabs") for actor in (reviewer, lead)]
    assert tabs == ["For me 0 All 1", "For me 1 All 1"]

    with pytest.raises(NotAllowed, match="is for lead"):
        review(reviewer, job, Decision.APPROVE)
    assert review(lead, job, Decision.APPROVE).state == State.QUEUED


@pytest.mark.parametrize("decision", [Decision.CHANGES, Decision.REJECT])
def test_anything_but_approval_needs_a_note(job, reviewer, decision):
    with pytest.raises(Refusal, match="Give a note"):
        review(reviewer, job, decision)


def test_a_request_for_changes_is_a_repair_with_the_note_and_the_wording(
    job, reviewer, editor, as_
):
    suggestion = Suggestion("title", "Deal, Kent")
    job = review(reviewer, job, Decision.CHANGES, note="Which Deal?", suggestion=suggestion)

    assert (job.state, job.failure.code) == (State.NEEDS_MANUAL_REPAIR, "changes_requested")
    fault = text_of(as_(editor).get(job.get_absolute_url()), ".at-fault")
    assert "reviewer asks for changes: Which Deal? Suggested: Deal, Kent" in fault


def test_a_rejection_closes_the_job_and_frees_its_url(scenario, job, reviewer):
    job = review(reviewer, job, Decision.REJECT, note="Not for us.")

    assert (job.state, job.stage) == (State.ABANDONED, "rejected")
    assert scenario.run(town(2, "Deal")).state == State.AWAITING_REVIEW


def test_a_lapsed_approval_shows_only_the_difference_and_takes_one_click(
    scenario, job, reviewer, editor, as_
):
    review(reviewer, job, Decision.APPROVE, gates=["source", "inclusiveness"])
    review(reviewer, job, Decision.APPROVE, gates=["readability"])
    client = as_(editor)
    typed = form_data(client.get(job.get_absolute_url())) | {"f-title": "Sunny Deal"}
    plan = client.post(reverse("job_plan", args=[job.pk]), typed)
    assert text_of(plan, ".plan").count("its approval will lapse") == 3

    scenario.run()
    review(reviewer, job, Decision.APPROVE)
    repair(editor, job, values={"title": "Sunny Deal"}, reason="Warmer.")
    scenario.run()
    client = as_(reviewer)
    page = screen(client, job)
    assert text_of(page, ".changes ins").startswith("Sunny")
    assert "open" not in parse(page).css_first("details.fold").attrs

    lapsed = [node.attrs["value"] for node in parse(page).css("[name=lapsed]")]
    client.post(
        page.request["PATH_INFO"], form_data(page, "#review") | {"lapsed": lapsed, "do": "confirm"}
    )
    scenario.run()
    assert "<title>Sunny Deal</title>" in scenario.html("/deal/")


def test_an_unchanged_page_needs_no_second_review(scenario, job, reviewer):
    scenario.approve_everything(1, reviewer)

    assert scenario.run(town(1, "Deal", unused="changed")).state == State.COMPLETED
    assert Review.objects.count() == 4


def test_new_references_lapse_only_the_source_review(scenario, job, reviewer, editor):
    review(reviewer, job, Decision.APPROVE, gates=FOUR_GATES[:3])
    scenario.run()
    set_contract(editor, job, {"references": ["https://a.example/"]}, reason="Found one.")
    scenario.run()
    assert scenario.job(1).step == "source_review"

    assert review(reviewer, job, Decision.APPROVE).step == "source_review"
    scenario.run()
    assert scenario.job(1).step == "approval"


def test_a_job_at_a_gate_follows_a_change_of_its_pipeline(scenario, job):
    scenario.apply(gates=["legal", *FOUR_GATES], templates={"title": "New", "body": "New text."})
    scenario.run()

    assert (scenario.job(1).step, scenario.fields(1)["body"]) == ("legal_review", "New text.")


def test_the_last_person_to_change_a_page_cannot_approve_it(scenario, job, lead, editor):
    repair(lead, job, values={"body": "Mine."}, reason="Rewritten.")
    repair(editor, job, values={"path": "/tweaked/", "brief": "x"}, reason="A favour.")
    scenario.run()
    with pytest.raises(Refusal, match="someone else must approve"):
        review(lead, job, Decision.APPROVE)

    repair(editor, job, values={"body": "Ours."}, reason="Rewritten again.")
    scenario.run()
    assert review(lead, job, Decision.APPROVE).step == "inclusiveness_review"


def test_a_team_of_one_may_and_the_log_says_so(scenario, lead):
    scenario.apply(gates=["approval"], self_approval=True)
    repair(lead, scenario.run(town(1)), values={"body": "Mine."}, reason="Rewritten.")
    job = scenario.approve_everything(1, lead)

    assert (job.state, job.reviews.get().own_work) == (State.COMPLETED, True)
    assert "the person who last changed it" in job.events.get(action="approved").reason


def test_two_reviewers_at_once_decide_a_gate_once(committed, job, reviewer, lead):
    def approve(actor):
        return lambda: review(actor, job, Decision.APPROVE, gates=["source"])

    results = at_once(approve(reviewer), approve(lead))

    assert sorted(isinstance(result, Refusal) for result in results) == [False, True]
    assert Review.objects.count() == 1


def test_the_preview_is_sandboxed_and_holds_no_script(scenario, job, editor, viewer, as_):
    repair(editor, job, values={"body": "Hi <script>alert(1)</script>"}, reason="Edit.")
    scenario.run()
    frame = parse(screen(as_(viewer), job)).css_first("iframe")
    preview = as_(viewer).get(frame.attrs["src"])

    assert "allow-scripts" not in frame.attrs["sandbox"] + preview["Content-Security-Policy"]
    assert "sandbox" in preview["Content-Security-Policy"]
    assert (text_of(preview), parse(preview).css("script")) == ("Deal Hi", [])


def test_the_command_decides_the_gate_that_the_job_waits_at(scenario, job, mendery, reviewer):
    stamp = json.loads(mendery.command("job", job.pk, "--json").stdout)["content_stamp"]
    arguments = ["review", job.pk, "--approve", "--as", "reviewer", "--json", "--content"]

    assert mendery.command(*arguments, "another").returncode == 1
    assert json.loads(mendery.command(*arguments, stamp).stdout)["step"] == "inclusiveness_review"


def test_the_hints_point_at_figures_phrases_and_long_sentences():
    text = (
        "Fees rose by 40% last year. It is simple.\n\n"
        "Rates are 5% ([the bank](https://bank.example)).\n\n"
        "- Guys, this costs £20.\n\n"
        "```\nobviously 99%\n```\n\n" + "Word " * 31
    )
    hints = hints_for(to_html(text), "A guaranteed win", {"It is simple": "is it?", "guys": ""})

    assert hints.unsourced == ["Fees rose by 40% last year.", "Guys, this costs £20."]
    assert [phrase for phrase, _, _ in hints.flagged] == ["guaranteed", "it is simple"]
    assert len(hints.long_sentences) == 1


def test_the_reading_level_follows_the_published_formula():
    # 8 words, 1 sentence, 16 syllables: 0.39 × 8 + 11.8 × 2 - 15.59
    hints = hints_for("<p>Many pension holders must report taxable income today.</p>", "", {})

    assert (hints.words, hints.grade) == (8, pytest.approx(11.1, abs=0.05))


def test_a_refused_decision_keeps_its_ticks(job, reviewer, as_):
    client = as_(reviewer)
    page = screen(client, job)
    sent = {"gate": ["readability"], "do": "changes"}
    refused = client.post(page.request["PATH_INFO"], form_data(page, "#review") | sent)
    again = form_data(refused, "#review") | {"note": "Cut this.", "do": "changes"}
    client.post(page.request["PATH_INFO"], again)

    assert job.reviews.get().gate == "readability"


def test_the_difference_under_review_is_never_cut_short(scenario, job, reviewer, editor, as_):
    review(reviewer, job, Decision.APPROVE)
    repair(editor, job, values={"body": "More words. " * 500 + "Sting."}, reason="Longer.")
    scenario.run()

    assert "Sting" in text_of(screen(as_(reviewer), job), ".changes")
