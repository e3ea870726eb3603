"""A source changes a value that a person has corrected."""

import pytest

from jobs.errors import Conflict, NotAllowed
from jobs.models import Batch, Override, State
from repair.actions.abandon import abandon
from repair.actions.pick_up import pick_up
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.actions.roll_back import roll_back
from repair.actions.settle import settle
from repair.actions.waive import waive
from repair.batches.preview import preview_undo
from repair.batches.steer import start_batch
from tests.support.batches import checked, fresh
from tests.support.feed import json_of
from tests.support.pages import parse, text_of
from tests.support.scenario import AS_GIVEN, article, town

WHY = {"reason": "Because."}


def listed():
    return [(d["key"], d["field"], d["ours"], d["source"]) for d in json_of("disagreements")]


def deal(region, **more):
    return town(1, "Deal", region, **more)


@pytest.fixture
def correct(scenario, editor):
    def correct(key=1, **values):
        job = scenario.job(key)
        repair(editor, job if job.is_open else revise(editor, job, **WHY), values=values, **WHY)
        scenario.run()

    return correct


@pytest.fixture
def disputed(scenario, correct):
    scenario.run(deal("Knet"))
    correct(region="Kent")
    report = scenario.add(deal("Fife"))
    scenario.run()
    return report


def test_the_correction_wins_and_the_difference_is_on_the_report_the_job_and_the_list(
    scenario, disputed, as_, editor, api
):
    job = scenario.job(1)
    assert (job.state, "in Kent." in scenario.html("/deal/")) == (State.COMPLETED, True)
    assert (disputed.disagreements, listed()) == (1, [("1", "region", "Kent", "Fife")])
    assert disputed.changes == ["Deal: Region from “Knet” to “Fife”."]
    assert "1 correction differs from the source: Region." in text_of(
        as_(editor).get(job.get_absolute_url())
    )
    assert "1 correction differs" in text_of(as_(editor).get("/"), "#to-decide")
    assert api(editor, f"jobs/{job.pk}", get={}).json()["disagreements"][0]["source"] == "Fife"
    assert api(editor, "disagreements", get={}).json()["items"][0]["job"] == job.pk


def test_a_change_to_another_field_is_no_disagreement(scenario, correct):
    scenario.run(deal(""))
    correct(region="Kent")

    assert (scenario.add(deal("", size="9")).disagreements, listed()) == (0, [])


def test_a_correction_that_the_source_comes_to_share_is_retired(scenario, correct):
    scenario.run(deal(""))
    correct(region="Kent")
    assert scenario.add(deal("Kent")).retired == 1
    scenario.run()

    scenario.run(deal("Fife"))
    assert ("in Fife." in scenario.html("/deal/"), Override.objects.count()) == (True, 0)


@pytest.mark.parametrize("region", ["Kent", "Fife"])
def test_abandoning_the_import_brings_things_back_as_they_were(scenario, correct, editor, region):
    scenario.run(deal("Knet"))
    correct(region="Kent")
    scenario.add(deal(region), hold=True)
    dropped = abandon(editor, scenario.job(1), **WHY)
    assert (listed(), scenario.page(1).overrides.get().value) == ([], "Kent")

    pick_up(editor, dropped, **WHY)
    assert listed() == ([("1", "region", "Kent", "Fife")] if region == "Fife" else [])


def test_keeping_ours_is_quiet_until_the_source_has_yet_another_value(scenario, disputed, editor):
    settle(editor, scenario.job(1), winner="ours", **WHY)
    scenario.run(deal("Fife", size="9"))
    assert listed() == []

    scenario.run(deal("Essex"))
    assert listed() == [("1", "region", "Kent", "Essex")]


def test_taking_the_sources_publishes_it_but_only_the_value_that_was_shown(
    scenario, disputed, as_, editor
):
    client = as_(editor)

    def button():
        return parse(client.get("/disagreements/")).css("[name=do]")[-1].attrs["value"]

    shown = button()
    scenario.run(deal("Essex"))
    assert client.post("/disagreements/", {"do": shown} | WHY).status_code == 409
    assert "Give a reason" in text_of(client.post("/disagreements/", {"do": button()}))

    client.post("/disagreements/", {"do": button()} | WHY)
    scenario.run()
    assert ("in Essex." in scenario.html("/deal/"), listed()) == (True, [])


def test_taking_sends_nobodys_unsent_edit(scenario, disputed, editor, colleague):
    job = revise(colleague, scenario.job(1), **WHY)
    repair(colleague, job, values={"title": "Half done"}, rerun=None, **WHY)
    settle(editor, job, winner="source", **WHY)
    scenario.run()

    assert (scenario.job(1).state, "Half done" in scenario.html("/deal/")) == (State.PAUSED, False)


def test_all_are_taken_in_one_batch_which_can_be_undone(scenario, correct, as_, editor):
    scenario.run(*(town(key, region="") for key in (1, 2, 3)))
    for key in (1, 2, 3):
        correct(key, region="Kent")
    scenario.run(town(1, region="Fife"), town(2, region="Fife"), town(3, region=""))

    as_(editor).post("/disagreements/", {"all": "take_source"} | WHY)
    batch = start_batch(editor, checked(Batch.objects.get()))
    scenario.run()
    assert ["Fife" in scenario.html(f"/town-{key}/") for key in (1, 2, 3)] == [True, True, False]

    start_batch(editor, checked(preview_undo(editor, fresh(batch), take_back=True, **WHY)))
    scenario.run()
    assert "in Kent." in scenario.html("/town-1/")
    assert listed() == [("1", "region", "Kent", "Fife"), ("2", "region", "Kent", "Fife")]


@pytest.mark.parametrize("slip", ["", "#N/A"])
def test_an_empty_or_faulty_cell_does_not_win(scenario, correct, slip):
    scenario.apply(source={"wins": ["region"]})
    scenario.run(deal("Knet"))
    correct(region="Kent")
    for region in (slip, "Knet"):
        scenario.run(deal(region))
        assert "in Kent." in scenario.html("/deal/")


def test_the_report_says_that_a_paused_job_holds_a_change_back(scenario, editor):
    revise(editor, scenario.run(deal("Kent")), **WHY)

    assert "is paused, so readers get this only once" in scenario.add(deal("Fife")).notes[0]


def test_a_rule_that_limits_an_editors_fields_limits_this_too(scenario, disputed, editor):
    scenario.configure(rule={"all": {"fields": ["path"]}})
    with pytest.raises(NotAllowed):
        settle(editor, scenario.job(1), winner="ours", **WHY)
    with pytest.raises(Conflict):
        settle(editor, scenario.job(1), winner="ours", field="region", stamp="old", **WHY)


def test_a_pipeline_can_let_the_source_win_and_the_record_says_so(scenario, correct):
    scenario.apply(source={"wins": ["region"]})
    scenario.run(deal("Knet"))
    correct(region="Kent")
    scenario.run(deal("Knet", size="9"))
    assert "in Kent." in scenario.html("/deal/")

    report = scenario.add(deal("Fife"))
    scenario.run()
    assert ("in Fife." in scenario.html("/deal/"), listed()) == (True, [])
    assert report.notes[0].endswith(
        "The source wins in “Region”, so editor's edit of it is dropped."
    )
    [change] = scenario.job(1).events.get(action="override_retired").changes
    assert change == {"field": "region", "old": "Kent", "new": "Fife"}


def test_a_rolled_back_text_that_hides_a_new_value_is_listed(scenario, editor):
    scenario.run(deal("Kent"))
    roll_back(editor, scenario.run(deal("Wrong")), **WHY)
    scenario.run()

    report = scenario.add(deal("Fife"))
    assert report.notes[0].endswith("“Region” has changed, but editor's edit of “Text” hides that.")
    assert listed() == [("1", "body", "Deal is a town in Kent.", "Deal is a town in Fife.")]


def test_taking_the_sources_path_moves_the_page(scenario, correct, editor):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, path="/a/"))
    correct(path="/b/")
    settle(editor, scenario.run(article(1, path="/c/")), winner="source", **WHY)
    scenario.run()

    assert (scenario.sitemap(), listed()) == (["/c/"], [])


def test_a_corrected_fault_stays_corrected_while_the_row_changes_elsewhere(scenario, correct):
    scenario.run(deal("Kent", date="03/04/2020"))
    correct(date="2020-04-03")

    assert scenario.run(deal("Fife", date="03/04/2020")).state == State.COMPLETED


def test_a_waiver_outlasts_its_job_but_not_its_value(scenario, editor):
    scenario.apply(limits={"title": {"max": 3}}, waivable=["too_long"])
    waive(editor, scenario.run(deal("Kent")), code="too_long", field="title", **WHY)
    scenario.run()

    assert scenario.run(deal("Fife")).state == State.COMPLETED
    assert scenario.run(town(1, "Dover")).code == "too_long"


def test_a_difference_from_release_0_1_is_found(scenario, disputed):
    Override.objects.update(seen=None, theirs=None, is_disputed=False)
    scenario.run()

    assert listed() == [("1", "region", "Kent", "Fife")]


def test_the_standing_corrections_download_as_text(scenario, disputed, correct, as_, editor):
    correct(name="=Deal")
    lines = as_(editor).get("/corrections/?pipeline=towns").getvalue().decode().splitlines()

    assert lines[1].startswith('"towns","1","\'=Deal","region","Kent","Fife","yes","editor"')
    assert lines[2].startswith('"towns","1","\'=Deal","name","\'=Deal","Deal","","editor"')
