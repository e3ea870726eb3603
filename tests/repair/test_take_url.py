"""Taking a URL from the page that has it."""

import pytest

from jobs.errors import NotAllowed, Refusal
from jobs.models import State
from repair.actions.abandon import abandon
from repair.actions.pause import pause
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.actions.take_url import take_url
from tests.support.scenario import town


def test_a_page_can_be_given_the_url_of_a_live_lesser_one(scenario, editor):
    scenario.run(town(1, "Ashford"), town(3, "Ashford", "Devon"))
    take_url(editor, scenario.run(town(2, "Ashford", "Surrey")), reason="The bigger town.")
    scenario.run()

    assert "in Surrey." in scenario.html("/ashford/")
    assert "in Kent." in scenario.html("/ashford-kent/")
    assert scenario.job(3).failure.message == "Its URL is already used by “Ashford” (Surrey)."
    assert (scenario.sitemap(), scenario.breaches()) == (["/ashford-kent/", "/ashford/"], [])


def test_only_a_lead_can_move_a_page_that_is_in_greater_demand(scenario, editor, lead):
    job = scenario.run(town(1, "Ashford", demand="90"), town(2, "Ashford", "Surrey", demand="10"))
    with pytest.raises(NotAllowed, match="greater demand"):
        take_url(editor, job, reason="Mine.")
    assert scenario.job(1).state == State.COMPLETED

    take_url(lead, job, reason="We are moving there.")
    assert scenario.job(1).state == State.QUEUED


def test_taking_a_url_never_publishes_abandoned_work(scenario, editor):
    job = scenario.conflict()
    abandon(editor, scenario.run(town(1, "Ashford", "")), reason="A bad import.")

    take_url(editor, job, reason="Mine.")
    scenario.run()

    assert "Surrey" in scenario.html("/ashford/")
    assert "Ashford is a town in Kent." in scenario.html(scenario.page(1).path)


def test_taking_a_url_never_sends_a_colleagues_unfinished_edit(scenario, editor, lead):
    job = scenario.conflict()
    repair(
        lead,
        revise(lead, scenario.job(1), reason="Edit."),
        values={"body": "Half"},
        rerun=None,
        reason="Edit.",
    )

    with pytest.raises(Refusal, match="has stopped the other page's job"):
        take_url(editor, job, reason="Mine.")


def test_a_url_that_is_no_longer_waited_for_redirects_as_usual(scenario, editor):
    job = take_url(editor, scenario.conflict(), reason="Mine.")
    pause(editor, repair(editor, job, values={"path": "/other/"}, reason="Or not."), reason="Wait.")
    scenario.run()

    assert "/ashford-kent/" in scenario.html("/ashford/")
    assert not job.page.reservations.exists()


def test_an_old_address_is_given_away_only_by_someone_who_may_change_its_page(
    scenario, editor, lead
):
    moving = revise(lead, scenario.run(town(1, "Ashford")), reason="Move.")
    repair(lead, moving, values={"path": "/money/ashford/"}, reason="Move.")
    scenario.run()
    job = scenario.run(town(2, "Ashford", "Surrey"))
    scenario.configure(rule={"money": {"path": "/money/*", "person": "lead", "exclusive": True}})
    with pytest.raises(NotAllowed):
        take_url(editor, job, reason="Mine.")

    take_url(lead, job, reason="Theirs.")
    scenario.run()
    assert "in Surrey." in scenario.html("/ashford/")
    assert scenario.job(1).events.latest("id").action == "redirect_ended"
