"""Text that someone has only saved goes live when a person sends it, and in no other way."""

import pytest

from jobs.models import State
from repair.actions.abandon import abandon
from repair.actions.pause import pause
from repair.actions.repair import repair
from repair.actions.revise import revise
from tests.support import batches
from tests.support.pages import form_data, text_of
from tests.support.scenario import town

WHY = {"reason": "Because."}
HALF = {"values": {"title": "Half a thought"}, "rerun": None, **WHY}


def test_a_reimport_leaves_it_waiting_and_says_so(scenario, editor):
    job = repair(editor, scenario.run(town(1, region="")), **HALF)
    [note] = scenario.add(town(1, region="Kent")).notes
    scenario.run()
    assert f"Job {job.pk} is not re-run, since editor saved edits" in note
    assert scenario.sitemap() == []

    repair(editor, scenario.job(1), **WHY)
    scenario.run()
    assert "Half a thought" in scenario.html(scenario.job(1).page.path)


def test_a_url_that_comes_free_leaves_it_waiting(scenario, editor, as_):
    scenario.apply(gates=["approval"])
    job = repair(editor, scenario.conflict(), **HALF)
    abandon(editor, scenario.job(1), **WHY)
    scenario.run()

    assert scenario.job(2).state == State.NEEDS_MANUAL_REPAIR
    assert "by itself" not in text_of(as_(editor).get(job.get_absolute_url()), "#status")


@pytest.mark.parametrize(
    ("is_paused", "said"),
    [
        (False, "It also sends the edits that colleague had only saved."),
        (True, "The job is paused, so the edit is only saved."),
    ],
)
def test_a_batch_says_what_else_it_sends_or_that_it_sends_nothing(
    scenario, editor, colleague, is_paused, said
):
    job = repair(colleague, scenario.run(town(1, region="")), **HALF)
    if is_paused:
        pause(colleague, job, **WHY)
    batch = batches.previewed(editor, "edit", {"jobs": [job.pk]}, field="region", value="Kent")

    assert batch.items.get().note.endswith(said)


def test_after_a_save_the_form_shows_the_text_that_follows_from_it(scenario, editor, as_):
    job = revise(editor, scenario.run(town(1, "Deal")), **WHY)
    repair(editor, job, values={"region": "Cornwall"}, rerun=None, **WHY)
    form = form_data(as_(editor).get(job.get_absolute_url()))
    as_(editor).post(job.get_absolute_url(), form | WHY | {"f-body": form["f-body"] + " More."})
    scenario.run()

    assert "Deal is a town in Cornwall. More." in scenario.html("/deal/")
    assert sorted(job.page.overrides.values_list("field", flat=True)) == ["body", "region"]


def test_a_rollback_from_a_screen_that_is_out_of_date_is_refused(scenario, editor, as_):
    for region in ("Kent", "Fife"):
        page = scenario.run(town(1, "Deal", region)).page
    form = form_data(as_(editor).get(page.get_absolute_url()), "form:has([name=shown_live])")
    scenario.run(town(1, "Deal", "Essex"))

    assert as_(editor).post(page.get_absolute_url(), form | WHY).status_code == 409
    assert "Essex" in scenario.html(scenario.run(town(1, "Deal", "Essex")).page.path)
