"""An import's preview foretells how its jobs will end."""

from base64 import b64encode
from collections import Counter

import pytest

from jobs.intake import importer
from jobs.models import Job, Page, Reservation, State, Upload
from repair.actions.pause import pause
from repair.imports import uploads
from tests.support.pages import parse, text_of
from tests.support.scenario import AS_GIVEN, article, town

WHY = {"reason": "Because."}


@pytest.fixture
def upload(scenario, api, lead):
    def upload(*rows):
        file = b64encode(scenario.table(rows).read_bytes()).decode()
        return api(lead, "imports", pipeline="towns", file_name="a.csv", file=file).json()["id"]

    return upload


@pytest.fixture
def compared(scenario, api, lead, upload):
    """Import rows, check that the forecast came true, and return it."""

    def compared(*rows):
        number, before = upload(*rows), (Page.objects.count(), Reservation.objects.count())
        scenario.run()
        forecast = api(lead, f"imports/{number}", get={}).json()["forecast"]
        assert (Page.objects.count(), Reservation.objects.count()) == before
        versions = dict(Job.objects.values_list("pk", "version"))
        api(lead, f"imports/{number}/start")
        scenario.run()

        jobs = [job for job in Job.objects.all() if versions.get(job.pk) != job.version]
        states = Counter(job.state for job in jobs)
        stop = Counter(job.code for job in jobs if job.in_repair)
        outcome = (states[State.COMPLETED], states[State.AWAITING_REVIEW], stop, True)
        assert tuple(forecast[key] for key in ("live", "review", "stop", "complete")) == outcome
        return outcome[:3]

    return compared


def test_it_sees_collisions_inside_the_file_and_with_the_site(scenario, compared):
    scenario.run(town(1, "Deal"))
    rows = [town(2, "Deal", "Fife"), town(3, "Rye"), town(4, "Rye", "Fife"), town(5, region="")]
    rows += [town(6), town(6, "Again"), town("", "Keyless"), town(7, "Town 5")]

    live, _, stop = compared(town(1, "Deal"), *rows)
    assert (live, stop["url_conflict"], stop["duplicate_key"]) == (3, 2, 1)


def test_it_sees_the_same_text_twice_and_canonicals_between_rows(scenario, compared):
    scenario.apply(**AS_GIVEN)
    twins = [article(n, title="Same", body="Same text.", path=f"/same-{n}/") for n in (1, 2)]
    pointing = [article(3, canonical="/article-4/"), article(4), article(5, canonical="/none/")]

    live, _, stop = compared(*twins, *pointing)
    assert (live, stop["duplicate_content"], stop.total()) == (3, 1, 2)


def test_it_counts_the_rows_that_will_wait_at_a_gate(scenario, compared):
    scenario.apply(gates=["approval"])
    assert compared(town(1), town(2), town(3, "Town 1", "Fife")) == (0, 2, {"url_conflict": 1})


def test_a_template_that_fails_every_row_is_not_shown_as_green(scenario, upload, as_, lead):
    scenario.apply(templates={"title": "{{ name }}", "body": "{{ regoin }}"})
    screen = as_(lead).get(f"/imports/{upload(town(1), town(2))}/")

    assert "2 will stop" in text_of(screen, "#forecast")
    assert not parse(screen).css("#forecast .good")


def test_changed_rows_are_foretold_with_their_overrides(scenario, compared, editor):
    scenario.conflict()
    assert compared(town(1, "Ashford", "Essex"), town(2, "Staines", "Surrey")) == (2, 0, {})


def test_a_paused_job_is_not_counted_as_going_live(scenario, upload, editor):
    pause(editor, scenario.run(town(1, region="")), **WHY)
    forecast = Upload.objects.get(pk=upload(town(1))).forecast

    assert (forecast["live"], forecast["unsent"]) == (0, 1)


def test_the_samples_are_the_pages_as_they_will_look(scenario, upload, as_, lead):
    scenario.apply()
    screen = parse(as_(lead).get(f"/imports/{upload(town(1, region=''), town(2, 'Rye'))}/"))

    assert screen.css_first("#samples summary").text() == "https://atlas.example/rye/"
    assert "Rye is a town in Kent." in screen.css_first("#samples iframe").attrs["srcdoc"]


def test_a_long_one_fills_in_and_says_how_far_it_is(scenario, upload, as_, lead, monkeypatch):
    scenario.apply()
    monkeypatch.setattr(importer, "ROWS_PER_TRANSACTION", 2)
    monkeypatch.setattr(uploads, "SECONDS_IN_A_REQUEST", 0)
    monkeypatch.setattr(uploads, "SECONDS_PER_PASS", 0)
    address, said = f"/imports/{upload(*map(town, range(1, 6)))}/", []
    while uploads.advance_uploads():
        said.append(text_of(as_(lead).get(address), "#forecast"))

    assert any("2 of 5 rows have been tried. 2 will be published" in each for each in said)
    assert ("5 will be published" in said[-1], "So far" in said[-1]) == (True, False)


def test_another_import_outdates_it(scenario, upload, as_, lead):
    scenario.apply()
    number, client = upload(town(1, "Deal")), as_(lead)
    scenario.run()
    assert "Preview it again" not in text_of(client.get(f"/imports/{number}/"))

    scenario.run(town(2, "Deal", "Essex"))
    assert "Preview it again" in text_of(client.get(f"/imports/{number}/"))
