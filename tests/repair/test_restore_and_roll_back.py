"""A restore or a rollback adds nothing but itself."""

import pytest

from jobs.errors import NotAllowed, Refusal
from jobs.models import Job, State
from repair.actions.abandon import abandon
from repair.actions.claim import claim
from repair.actions.hide import restore, withdraw
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.actions.roll_back import roll_back
from repair.exports.as_json import job_detail
from tests.support.batches import previewed, reasons
from tests.support.scenario import AS_GIVEN, article, town

WHY = {"reason": "Because."}


@pytest.fixture(params=[roll_back, restore], ids=lambda action: action.name)
def action(request, scenario, editor):
    """Either, on a page that has been in Kent and then in Fife, and is ready for it."""
    scenario.run(town(1, "Deal"))
    scenario.run(town(1, "Deal", "Fife"))
    if request.param is restore:
        withdraw(editor, scenario.job(1), **WHY)
        scenario.run()
    return request.param


@pytest.fixture
def draft(scenario, action, colleague):
    job = claim(colleague, revise(colleague, scenario.job(1), **WHY))
    return repair(colleague, job, values={"path": "/new/", "body": "Half done."}, rerun=None, **WHY)


def test_it_is_refused_beside_a_colleagues_draft_and_names_them(
    scenario, action, draft, editor, lead
):
    before = job_detail(scenario.job(1))

    for actor in (editor, lead):
        with pytest.raises(
            Refusal, match=f"Work by colleague is open on this page, in job {draft.pk}"
        ):
            action(actor, draft, **WHY)
    with pytest.raises(NotAllowed, match="Only a lead"):
        action(editor, draft, set_aside=True, **WHY)

    assert job_detail(scenario.job(1)) == before
    assert "Work by colleague" in reasons(previewed(lead, action.name, {"list": "pages"}))["1"]


def test_a_lead_sets_that_work_aside_in_the_same_action(scenario, action, draft, lead, as_):
    address = draft.page.get_absolute_url()
    assert b"set the work by colleague aside" in as_(lead).get(address).content

    as_(lead).post(address, WHY | {"do": action.name, "set_aside": "on"})
    scenario.run()

    assert f"Deal is a town in {'Fife' if action is restore else 'Kent'}." in scenario.html(
        "/deal/"
    )
    assert not (scenario.folder / "new").exists()
    left = job_detail(Job.objects.get(pk=draft.pk))
    assert {each["field"]: each["new"] for each in left["set_aside"]} == {
        "path": "/new/",
        "body": "Half done.",
    }


def test_an_open_job_with_no_work_in_it_is_used_and_runs(scenario, action, editor):
    job = revise(editor, scenario.job(1), **WHY)

    assert action(editor, job, **WHY).pk == job.pk
    scenario.run()

    assert (scenario.job(1).state, scenario.page(1).visibility) == (State.COMPLETED, "published")


@pytest.mark.parametrize("confirmed", [True, False])
def test_an_abandoned_restore_leaves_the_page_withdrawn_by_whoever_withdrew_it(
    scenario, editor, colleague, as_, confirmed
):
    withdraw(editor, scenario.run(town(1, "Deal")), reason="Legal asked.")
    if confirmed:
        scenario.run()

    abandon(colleague, restore(colleague, scenario.job(1), **WHY), **WHY)
    scenario.run(town(1, "Deal", "Fife"))

    assert not (scenario.folder / "deal/index.html").exists()
    screen = as_(editor).get(scenario.page(1).get_absolute_url()).content.decode()
    assert "Withdrawn by <strong>editor</strong>" in screen
    assert "Legal asked." in screen


def test_a_rollback_gets_past_a_field_that_the_source_has_spoilt_since(scenario, editor):
    scenario.run(town(1, "Deal"))
    scenario.run(town(1, "Deal", "A very long county"))
    scenario.apply(limits={"region": {"max": 10}})

    roll_back(editor, scenario.job(1), **WHY)
    scenario.run()

    assert "Deal is a town in Kent." in scenario.html("/deal/")


def test_after_a_rollback_the_description_still_follows_the_text(scenario, editor):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, body="The first text."))
    roll_back(editor, scenario.run(article(1, body="The second text.")), **WHY)
    scenario.run()
    assert 'content="The first text."' in scenario.html(scenario.page(1).path)

    repair(editor, revise(editor, scenario.job(1), **WHY), values={"body": "The third."}, **WHY)
    scenario.run()

    assert "first" not in scenario.html(scenario.page(1).path)
