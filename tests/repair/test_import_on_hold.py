"""Importing on hold, choosing who gets a URL, and releasing."""

import pytest

from jobs.errors import Refusal
from jobs.models import Attempt, Job, State
from repair.batches.steer import prefer, start_batch
from tests.support.batches import counts, previewed, reasons
from tests.support.pages import parse, text_of
from tests.support.scenario import town

HELD = {"list": "jobs", "filter": {"held": True}}


@pytest.fixture
def launch(scenario, editor):
    people = {"Kent": "9", "Surrey": "1,200", "Devon": "", "Fife": "30.5"}
    rows = [town(region, "Ashford", region, people=count) for region, count in people.items()]
    scenario.add(*rows, town("Rye", "Rye"), hold=True)
    scenario.run()
    return previewed(editor, "resume", HELD)


def test_an_import_on_hold_runs_nothing(scenario, launch, as_, editor):
    assert set(Job.objects.values_list("state", "held")) == {(State.PAUSED, True)}
    assert not Attempt.objects.exists()
    assert "5 pages of Towns wait for launch" in text_of(as_(editor).get("/"))


def test_a_changed_row_on_hold_changes_no_live_page_and_requeues_nothing(scenario):
    scenario.run(town(1), town(2, region=""))
    scenario.add(town(1, region="Fife"), town(2), hold=True)
    scenario.run()

    assert (scenario.job(1).held, scenario.job(2).held) == (True, True)
    assert "Kent" in scenario.html("/town-1/")


@pytest.mark.parametrize(
    ("choice", "winner"),
    [
        ({"field": ""}, "Kent"),
        ({"field": "People"}, "Surrey"),
        ({"field": "people", "highest": False}, "Kent"),
        ({"field": "region", "highest": False}, "Devon"),
    ],
)
def test_a_column_decides_who_gets_a_url(scenario, launch, editor, choice, winner):
    prefer(editor, launch, field="region")
    prefer(editor, launch, **choice)
    assert set(reasons(launch)) == {"Kent", "Surrey", "Devon", "Fife"} - {winner}

    start_batch(editor, launch)
    scenario.run()

    assert f"in {winner}." in scenario.html("/ashford/")
    assert counts(launch) == {"succeeded": 2, "failed_as_expected": 3}
    assert not Job.objects.filter(held=True).exists()


def test_an_unknown_column_is_refused(launch, editor):
    with pytest.raises(Refusal, match="Did you mean “people”"):
        prefer(editor, launch, field="peple")


def test_the_preview_shows_the_groups_and_rendered_pages(scenario, launch, as_, editor):
    client, address = as_(editor), launch.get_absolute_url()
    client.post(f"{address}?show=contests", {"do": "prefer", "field": "people"})
    groups = client.get(address, {"show": "contests"})

    assert text_of(groups, ".contest li:first-child").endswith("people: 1,200")
    sample = client.get(parse(groups).css_first(".contest a").attrs["href"])
    assert "Ashford is a town in Surrey." in parse(sample).css_first("iframe").attrs["srcdoc"]
    assert parse(groups).css("[aria-label=Sample] a")
    assert not Attempt.objects.exists()


def test_an_edit_before_the_launch_sees_the_drafts_and_is_checked(scenario, launch, editor):
    assert counts(
        previewed(editor, "edit", HELD, field="title", find="Rye", replace="Old Rye")
    ) == {
        "would_pass": 1,
        "skipped": 4,
    }
    same_path = previewed(editor, "edit", HELD, field="path", value="/same/")
    assert counts(same_path) == {"would_pass": 1, "would_fail": 4}
