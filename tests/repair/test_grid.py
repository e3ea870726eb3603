"""The grid's rows, its forecast, and the batch that saves it."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from jobs.errors import Refusal
from jobs.models import Batch, Event, State
from repair.actions.claim import claim
from repair.actions.repair import repair
from repair.batches.preview import preview_undo
from repair.batches.steer import start_batch
from tests.support import batches
from tests.support.scenario import town

WHY = {"reason": "Because."}


class Grid:
    def __init__(self, client, address="/grid/"):
        self.client, self.page = client, LexborHTMLParser(client.get(address).text)
        self.rows = {row.attrs["data-key"]: row for row in self.page.css("tbody tr")}

    def cells(self):
        return {
            key: [each.text() for each in row.css("textarea")] for key, row in self.rows.items()
        }

    def post(self, route, typed, **more):
        rows = {
            self.rows[key].attrs["data-job"]: {
                "stamp": self.rows[key].attrs["data-stamp"],
                "values": v,
            }
            for key, v in typed.items()
        }
        body = {"rows": rows, **more}
        return self.client.post(f"/grid/{route}/", body, content_type="application/json").json()

    def ask(self, route, typed):
        answers = self.post(route, typed)["rows"]
        return {key: answers[self.rows[key].attrs["data-job"]] for key in typed}


@pytest.fixture
def towns(scenario):
    scenario.run(*(town(key, name, "") for key, name in enumerate(["Deal", "Rye", "Hythe"], 1)))


def test_the_fields_at_fault_come_first_and_others_on_request(scenario, as_, editor):
    scenario.run(town(1, "</textarea>", ""), town(2, "Rye", "") | {"tags": "a"})
    grid = Grid(as_(editor), "/grid/?code=missing_field&field=name&field=_fault&field=nothing")

    assert grid.cells() == {"1": ["", "</textarea>"], "2": ["", "Rye"]}


def test_a_row_is_told_what_saving_would_do_and_nothing_is_stored(
    scenario, towns, as_, editor, colleague
):
    claim(colleague, scenario.job(3))
    before = Event.objects.count()
    typed = {"1": {"region": "Kent"}, "2": {"name": "Rye Harbour"}, "3": {"region": "Kent"}}
    said = Grid(as_(editor)).ask("check", typed)

    assert [each["state"] for each in said.values()] == ["passes", "fails", "refused"]
    assert (said["1"]["said"], Event.objects.count()) == ("/deal/", before)
    assert "colleague has claimed" in said["3"]["said"]


def test_saving_is_one_batch_that_can_be_undone(scenario, towns, as_, editor):
    typed = {"1": {"region": "Kent"}, "2": {"region": "Sussex", "name": "Rye Harbour"}}
    reply = Grid(as_(editor)).post("save", typed, **WHY)
    scenario.run()
    batch = Batch.objects.get()
    assert (reply["next"], batches.counts(batch)) == (batch.get_absolute_url(), {"succeeded": 2})
    assert "Rye Harbour is a town in Sussex." in scenario.html("/rye-harbour/")

    start_batch(editor, batches.checked(preview_undo(editor, batch, take_back=True, **WHY)))
    scenario.run()
    assert (scenario.sitemap(), scenario.fields(2)["name"]) == ([], "Rye")

    grid, stays = Grid(as_(editor)), "The page stays withdrawn until someone restores it."
    assert grid.ask("check", typed)["1"]["said"].endswith(stays)
    grid.post("save", typed, **WHY)
    scenario.run()
    assert batches.reasons(Batch.objects.latest("id")) == {"1": stays, "2": stays}


def test_a_row_that_someone_else_changed_comes_back_with_what_was_typed(
    scenario, towns, as_, editor, colleague
):
    grid, typed = Grid(as_(editor)), {key: {"region": "Kent"} for key in "12"}
    job = repair(colleague, scenario.job(2), values={"region": "Fife"}, rerun=None, **WHY)
    said = grid.ask("check", typed)["2"]
    assert (said["now"], said["said"][:16]) == ({"region": "Fife"}, "colleague edited")

    back = Grid(as_(editor), grid.post("save", typed, **WHY)["next"])
    scenario.run()
    assert (back.cells(), scenario.sitemap()) == ({"2": ["Fife"]}, ["/deal/"])
    assert (
        f'"{job.pk}": {{"stamp": "1.1", "values": {{"region": "Kent"}}'
        in back.page.css_first("#typed").text()
    )


def test_a_columns_suggestions_are_worked_out_for_each_row(scenario, as_, editor):
    scenario.run(town(1, "Ashford"), town(2, "Ashford", "Surrey"), town(3, "Ashford", "Devon"))

    assert Grid(as_(editor)).ask("suggest", {key: {"path": ""} for key in "23"}) == {
        "2": {"path": "/ashford-surrey/"},
        "3": {"path": "/ashford-devon/"},
    }


def test_bad_requests_are_refused_and_start_nothing(scenario, towns, as_, editor, viewer):
    grid = Grid(as_(editor))

    assert "reason" in grid.post("save", {"1": {"region": "Kent"}})["error"]
    assert "nothing to start" in grid.post("save", {"1": {"nothing": "x"}}, **WHY)["error"]
    assert as_(editor).post("/grid/check/", "[", content_type="application/json").status_code == 422
    assert as_(viewer).get("/grid/").status_code == 403
    assert not Batch.objects.exclude(started_at=None).exists()


def test_edit_each_by_the_api_gives_a_url_that_two_want_to_the_first(scenario, towns, api, editor):
    ids = [str(scenario.job(key).pk) for key in (1, 2)]
    values = {pk: {"region": pk, "path": "/coast/"} for pk in ids}
    made = api(editor, "batches", action="edit_each", arguments={"values": values}, **WHY).json()
    api(editor, f"batches/{made['id']}/start")
    scenario.run()

    assert batches.counts(Batch.objects.get()) == {"succeeded": 1, "failed_as_expected": 1}
    assert (scenario.job(1).state, scenario.job(2).code) == (State.COMPLETED, "url_conflict")
    assert api(editor, "batches", action="rerun", **WHY).status_code == 422
    with pytest.raises(Refusal, match="is not in the selection"):
        batches.previewed(editor, "edit_each", {"jobs": [int(ids[0])]}, values=values)
