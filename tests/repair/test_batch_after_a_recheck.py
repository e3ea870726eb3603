"""What monitoring does between a preview and its start is no change to the page."""

import pytest

from repair.actions.hide import restore, unlist
from repair.actions.recheck import recheck_page
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.batches.steer import start_batch
from repair.operations.doctor import examine
from tests.support.batches import counts, previewed
from tests.support.scenario import AS_GIVEN, article

WHY = {"reason": "Because."}
PAGES = {"list": "pages"}


@pytest.fixture(autouse=True)
def _faulty_page(scenario):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, body="See [this](/soon/)."))


def finish(scenario, editor, batch):
    start_batch(editor, batch)
    scenario.run()
    return counts(batch)


@pytest.mark.parametrize("recheck", ["opens", "closes"])
@pytest.mark.parametrize(
    ("action", "arguments", "shown"),
    [
        ("withdraw", {}, None),
        ("unlist", {}, "noindex"),
        ("edit", {"field": "body", "value": "Mended."}, "Mended."),
    ],
)
def test_a_page_is_not_skipped_for_a_recheck(scenario, editor, recheck, action, arguments, shown):
    if recheck == "closes":
        scenario.recheck()
    batch = previewed(editor, action, PAGES, **arguments)
    if recheck == "closes":
        scenario.run(article(2, path="/soon/"))
    recheck_page(editor, scenario.job(1))
    scenario.recheck()

    assert finish(scenario, editor, batch) == {"succeeded": 1}
    if shown:
        assert shown in scenario.html("/article-1/")
    else:
        assert not (scenario.folder / "article-1/index.html").exists()


@pytest.mark.parametrize(
    ("action", "arguments", "result"),
    [("withdraw", {}, "succeeded"), ("edit", {"field": "title", "value": "Ours"}, "skipped")],
)
def test_only_hiding_goes_ahead_of_an_edit_that_was_begun_meanwhile(
    scenario, editor, colleague, action, arguments, result
):
    batch = previewed(editor, action, PAGES, **arguments)
    scenario.recheck()
    repair(colleague, scenario.job(1), values={"title": "Draft"}, rerun=None, **WHY)

    assert finish(scenario, editor, batch) == {result: 1}


@pytest.mark.parametrize("meanwhile", ["rewritten", "restored"])
def test_a_page_that_readers_get_in_another_form_by_now_is_not_withdrawn(
    scenario, editor, colleague, meanwhile
):
    unlist(editor, scenario.job(1), **WHY)
    scenario.run()
    batch = previewed(editor, "withdraw", PAGES)
    if meanwhile == "restored":
        restore(colleague, scenario.job(1), **WHY)
    else:
        repair(colleague, revise(colleague, scenario.job(1), **WHY), values={"body": "New."}, **WHY)
    scenario.run()

    assert finish(scenario, editor, batch) == {"skipped": 1}
    warning = f"Live pages that a batch was to withdraw, and skipped, by id: {scenario.page(1).pk}."
    assert warning in [each.detail for each in examine()]
