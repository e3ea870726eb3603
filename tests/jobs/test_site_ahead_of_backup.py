"""After a restore, nothing but a person's choice sends the backup's text over a later one."""

import pytest

from jobs.errors import Refusal
from jobs.models import Page
from repair.actions.abandon import abandon
from repair.actions.hide import unlist, withdraw
from repair.operations.doctor import examine
from tests.support.batches import counts, reasons, started
from tests.support.lost_work import lost_in_a_restore
from tests.support.scenario import town

WHY = {"reason": "Because."}
PAGES = {"list": "pages"}


@pytest.fixture(params=["static", "webhook"])
def shown(request, scenario, cms):
    if request.param == "webhook":
        scenario.use_webhook(cms)
    scenario.run(town(1), town(2))
    return lambda: scenario.html("/town-1/") if request.param == "static" else str(cms.live("1"))


def go_back(scenario):
    with lost_in_a_restore():
        scenario.run(town(1, region="Fife"))


def test_unlisting_is_refused_alone_and_in_a_batch(scenario, editor, shown):
    go_back(scenario)
    scenario.run()
    batch = started(editor, "unlist", PAGES)
    scenario.run()

    assert ("Fife" in shown(), counts(batch)) == (True, {"succeeded": 1, "skipped": 1})
    assert "would replace" in reasons(batch)["1"]
    with pytest.raises(Refusal, match="would replace"):
        unlist(editor, scenario.job(1), **WHY)


def test_an_unlisting_that_was_asked_for_before_the_comparison_is_not_sent(scenario, editor, shown):
    go_back(scenario)
    unlist(editor, scenario.job(1), **WHY)
    scenario.run()

    assert ("Fife" in shown(), "would replace" in scenario.page(1).hide_error) == (True, True)


def test_the_page_can_still_be_withdrawn(scenario, editor, shown):
    go_back(scenario)
    scenario.run()
    withdraw(editor, scenario.job(1), **WHY)
    scenario.run()

    assert (scenario.page(1).visibility, scenario.breaches()) == ("withdrawn", [])


def test_a_doubt_does_not_bring_back_what_was_withdrawn_after_the_backup(scenario, editor):
    scenario.run(town(1), town(2))
    with lost_in_a_restore():
        scenario.tamper("/town-1/", "in Kent", "in Fife")
    scenario.run()
    Page.objects.filter(key="1").update(needs_recheck=True, visibility="published")
    scenario.run()

    assert "in Fife" in scenario.html("/town-1/")


def test_abandoning_the_job_opens_no_way_for_a_batch(scenario, editor, shown):
    go_back(scenario)
    scenario.run()
    abandon(editor, scenario.job(1), reason="The site's text is right.")
    started(editor, "edit", PAGES, field="title", template="{{ name }}!")
    scenario.run()

    assert "Fife" in shown()
    assert "Pages that differ from the backup: 1." in [each.detail for each in examine()]
