from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.errors import NotAllowed, Refusal
from jobs.models import Ask, Decision, Job, ModelSuggestion, Priority, State, TokenUse
from jobs.pipelines.schema import STANDARD_STEPS
from repair.actions.ask_model import ask_model
from repair.actions.repair import repair
from repair.actions.review import review
from repair.actions.set_contract import set_contract
from repair.actions.take_suggestion import take_suggestion
from tests.support.pages import form_data, text_of
from tests.support.scenario import AS_GIVEN, article
from tests.support.web import completion, html, says


def answer(scenario, actor, ask, key=1):
    ask_model(actor, scenario.job(key), ask=ask)
    scenario.run()
    return ModelSuggestion.objects.latest("id")


@pytest.fixture
def too_long(scenario, web, model):
    web.pages["/a"] = html("Sow in May.")
    scenario.apply(
        model=model.table(),
        limits={"title": {"max": 5}},
        steps=["fetch", *STANDARD_STEPS],
        step={"fetch": {"options": {"allow_hosts": [web.host]}}},
        **AS_GIVEN,
    )
    return scenario.run(article(1, references=f"{web.url}/a"))


def test_no_answer_changes_anything_about_the_job(scenario, model, too_long, editor, as_):
    asks = [Ask.EXPLAIN, Ask.FIX, Ask.CLASSIFY, Ask.SUMMARISE, Ask.MISSING]
    before = list(Job.objects.values()), scenario.fields(1)

    answers = [answer(scenario, editor, ask) for ask in asks]

    assert (list(Job.objects.values()), scenario.fields(1)) == before
    assert [each.text for each in answers] == [f"Model answer {n}." for n in range(1, 6)]
    assert "the limit is 5" in model.told(0)[1]["problems"][0]["message"]
    assert model.told(3)[1]["sources"][0]["text"] == "Sow in May."
    page = as_(editor).get(too_long.get_absolute_url())
    assert text_of(page, "#suggestions .pill") == " ".join(["Suggestion"] * 5)
    assert TokenUse.objects.get().tokens == 600


def test_a_person_applies_a_fix_as_their_own_edit(scenario, model, too_long, editor, as_):
    model.replies.append(says(title="Seeds", answer="Shortened.", body="Not asked for."))
    fix, client = answer(scenario, editor, Ask.FIX), as_(editor)
    typed = {"do": f"take:{fix.pk}", "reason": "Fits.", "f-description": "Typed meanwhile."}

    client.post(
        too_long.get_absolute_url(), form_data(client.get(too_long.get_absolute_url())) | typed
    )

    overrides = {o.field: (o.value, o.author, o.reason) for o in too_long.page.overrides.all()}
    assert overrides["title"] == ("Seeds", "editor", "Fits. (Suggested by scribe-0612.)")
    assert set(overrides) == {"title", "description"}
    assert scenario.job(1).state == State.NEEDS_MANUAL_REPAIR


def test_suggested_terms_are_bound_by_the_rules_of_the_person_who_applies_them(
    scenario, model, too_long, editor
):
    take_suggestion(
        editor, too_long, suggestion=answer(scenario, editor, Ask.CLASSIFY).pk, reason="Yes."
    )
    assert (scenario.job(1).priority, scenario.job(1).gates) == (Priority.URGENT, ["approval"])

    model.replies.append(says(kind="cosmetic", risk="low", priority="low", answer="Harmless."))
    lower = answer(scenario, editor, Ask.CLASSIFY)
    with pytest.raises(NotAllowed, match="lower the risk"):
        take_suggestion(editor, too_long, suggestion=lower.pk, reason="Yes.")


def test_a_draft_is_redone_from_the_notes_and_the_editor_chooses(
    scenario, model, editor, reviewer, as_
):
    scenario.apply(model=model.table(writes=["body"]), **AS_GIVEN)
    job = scenario.run({"id": "1", "title": "Seeds"})
    notes = answer(scenario, reviewer, Ask.REVIEW_NOTES)
    assert notes.text in text_of(as_(reviewer).get(f"/jobs/{job.pk}/review/"), "#suggestions")
    review(reviewer, job, Decision.CHANGES, note="Say when to sow.")
    repair(editor, job, values={"body": "My own words."}, rerun=None, reason="A try.")

    redone = answer(scenario, editor, Ask.REDRAFT)

    assert model.told()[1]["review_notes"][0]["note"] == "Say when to sow."
    assert model.told()[1]["page"]["body"] == scenario.fields(1)["body"] == "My own words."
    shown = text_of(as_(editor).get(job.get_absolute_url()), "#suggestions")
    assert all(
        words in shown for words in ("Use the new draft", "Keep my own text", "Model body 3.")
    )

    repair(
        editor, take_suggestion(editor, job, suggestion=redone.pk, reason="Better."), reason="Go."
    )
    scenario.run()
    assert (scenario.fields(1)["body"], scenario.job(1).step) == ("Model body 3.", "approval")
    assert len(model.requests) == 3


def test_a_text_that_a_model_suggested_needs_an_approval_in_any_pipeline(
    scenario, model, editor, lead
):
    scenario.apply(model=model.table(), **AS_GIVEN)
    job = scenario.run(article(1, body=""))

    take_suggestion(editor, job, suggestion=answer(scenario, editor, Ask.FIX).pk, reason="Yes.")
    with pytest.raises(Refusal, match="does not let you drop the approval"):
        set_contract(lead, job, {"gates": []}, reason="Hurry.")
    repair(editor, job, reason="Go.")
    scenario.run()

    assert scenario.job(1).step == "approval"


def test_a_bad_answer_is_shown_as_an_error_and_cannot_be_applied(scenario, model, too_long, editor):
    model.replies.append(completion('{"title": "Se', "length"))
    failed = answer(scenario, editor, Ask.FIX)

    assert "reached its limit" in failed.error
    with pytest.raises(Refusal, match="nothing to apply"):
        take_suggestion(editor, too_long, suggestion=failed.pk, reason="Yes.")


def test_a_second_click_asks_once_and_a_lost_question_ends(scenario, model, too_long, editor):
    for _ in range(2):
        ask_model(editor, too_long, ask=Ask.EXPLAIN)
    ModelSuggestion.objects.update(started_at=timezone.now() - timedelta(hours=1))
    scenario.run()

    assert ("cut off" in ModelSuggestion.objects.get().error, model.requests) == (True, [])


@pytest.mark.parametrize("contract", [None, {"forbidden": ["write_with_model"]}])
def test_without_a_model_or_leave_to_use_it_nothing_is_offered(
    scenario, model, editor, as_, contract
):
    scenario.apply(model=contract and model.table(), contract=contract)
    job = scenario.conflict()

    assert "Ask the model" not in text_of(as_(editor).get(job.get_absolute_url()))
    with pytest.raises(Refusal, match="model"):
        ask_model(editor, job, ask=Ask.EXPLAIN)
