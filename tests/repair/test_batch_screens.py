"""Causes and batches, through the console, the API and the commands."""

import csv
import json
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.utils import timezone

from jobs.models import Batch, Job
from repair.batches.report import Stretch, Tally
from repair.batches.steer import pause_batch, resume_batch
from repair.queries.causes import causes_of
from repair.queries.counting import JobSet
from repair.templatetags.console import pace
from tests.support.batches import BY_REGION, counts, fresh, previewed, started
from tests.support.pages import form_data, parse, text_of
from tests.support.scenario import town

pytestmark = pytest.mark.usefixtures("watching")

CONFLICTS = "pipeline=towns&cause=assign_url:url_conflict:path"


@pytest.fixture
def stuck(scenario):
    regions = ["Kent", "Surrey", "Devon", ""]
    scenario.run(*(town(key, "Ashford", region) for key, region in enumerate(regions, 1)))


def command(*arguments):
    call_command(*arguments, stdout=(output := StringIO()))
    return output.getvalue()


def test_causes_are_counted_and_lead_to_their_jobs(stuck, as_, viewer):
    client = as_(viewer)
    page = client.get("/causes/")

    links = parse(page).css(".row-link")
    assert [link.text() for link in links] == [
        "2 pages want a URL that is taken",
        "1 page has no “Region”",
    ]
    assert len(parse(client.get(links[0].attrs["href"])).css(".row")) == 2
    assert "Fix together" not in page.text
    assert "Region" not in text_of(client.get("/causes/", {"q": "used"}), ".rows")


@pytest.mark.parametrize(
    ("hours_ago", "trend"),
    [((0, 0), "new"), ((0, 9), "rising"), ((0, 3), "steady"), ((3, 30), "quiet")],
)
def test_a_cause_shows_whether_jobs_are_still_arriving(scenario, stuck, hours_ago, trend):
    for key, hours in zip((2, 3), hours_ago, strict=True):
        moment = timezone.now() - timedelta(hours=hours)
        Job.objects.filter(pk=scenario.job(key).pk).update(stuck_at=moment)
    cause = causes_of(JobSet.in_repair())[0]

    assert (cause.trend, sum(cause.arrivals)) == (trend, sum(hours < 24 for hours in hours_ago))
    assert [cause.first_at, cause.last_at] == sorted(scenario.job(key).stuck_at for key in (2, 3))


def test_a_refused_form_keeps_its_text_and_a_changed_batch_replaces_its_preview(stuck, as_, editor):
    client, address = as_(editor), f"/batches/new/?{CONFLICTS}"
    form = form_data(client.get(address), "form.batch")
    form |= {"action": "edit", "way": "template", "reason": "Why."}
    assert form["field"] == "path"

    refused = client.post(address, form | {"text": "/{{ region"})
    assert "is not valid Liquid" in text_of(refused, "#refusal")
    assert form_data(refused, "form.batch")["text"] == "/{{ region"

    client.post(address, form | {"text": "/one/"})
    first = Batch.objects.get()
    again = f"/batches/new/?instead_of={first.pk}"
    assert form_data(client.get(again), "form.batch")["text"] == "/one/"
    client.post(again, form | {"text": "/{{ region }}/"})
    assert (fresh(first).state, Batch.objects.latest("id").total) == ("cancelled", 2)


def test_a_preview_that_is_gone_does_not_widen_to_the_whole_queue(stuck, as_, editor):
    assert as_(editor).get("/batches/new/?instead_of=77").status_code == 404


def test_ticked_rows_win_over_the_lists_filter(scenario, stuck, as_, editor):
    page = as_(editor).get(f"/batches/new/?{CONFLICTS}&job={scenario.job(4).pk}")

    assert text_of(page, "h1") == "Act on 1 job"


def test_a_filter_that_cannot_be_read_selects_nothing(stuck, as_, editor):
    page = as_(editor).get("/batches/new/?cause=nonsense", follow=True)

    assert page.redirect_chain == [("/", 302)]


def test_the_report_has_a_line_for_every_job_and_no_formula(scenario, as_, editor):
    scenario.run(town(1, "=A"), town(2, "=A", "Fife"), town(3, region=""))
    batch = started(editor, "edit", **BY_REGION)
    scenario.run()

    lines = as_(editor).get(f"/batches/{batch.pk}/report/").getvalue().decode("utf-8-sig")
    rows = [(row["title"], row["status"]) for row in csv.DictReader(StringIO(lines))]
    assert rows == [("'=A", "succeeded"), ("Town 3", "skipped")]


def test_a_batch_through_the_api(scenario, stuck, api, editor):
    cause = api(editor, "causes", get={}).json()["items"][0]
    selection = {"filter": {name: cause[name] for name in ("pipeline", "cause")}}
    made = api(
        editor, "batches", action="edit", arguments=BY_REGION, selection=selection, reason="x"
    )
    route = f"batches/{made.json()['id']}"
    scenario.run()
    [item, _] = api(editor, f"{route}/items", get={"status": "would_pass"}).json()["items"]
    assert (made.status_code, item["path"]) == (201, "/surrey/ashford/")

    api(editor, f"{route}/start")
    assert api(editor, f"{route}/start").status_code == 409
    scenario.run()
    assert api(editor, route, get={}).json()["counts"]["succeeded"] == 2
    assert api(editor, f"{route}/undo", reason="x").json()["total"] == 2


def test_a_batch_through_the_commands(scenario, stuck, editor):
    [options] = [line for line in command("causes").splitlines() if "url_conflict" in line]
    edit = ["--field=path", f"--template={BY_REGION['template']}", "--reason=x", "--as=editor"]
    assert "2 would pass" in command("batch", "preview", "edit", *options.split(), *edit)

    number = str(Batch.objects.get().pk)
    command("batch", "start", number, "--as=editor")
    scenario.run()
    shown = json.loads(command("batch", "show", number, "--json"))
    assert (shown["state"], shown["counts"]["succeeded"]) == ("finished", 2)


def test_every_tab_of_a_batch_opens_at_every_stage(scenario, stuck, as_, editor):
    client, batch = as_(editor), previewed(editor, "edit", **BY_REGION)
    address = batch.get_absolute_url()
    for button in ({}, {"do": "start"}, {"do": "pause"}, {"do": "resume"}, None):
        if button is None:
            scenario.run()
        elif button:
            assert client.post(address, button | {"reason": "x"}).status_code == 302
        for heading, count in counts(batch).items():
            assert len(parse(client.get(address, {"show": heading})).css(".row")) == count

    assert text_of(client.get(address), "#headline") == "2 succeeded, 1 skipped."
    assert "in batch" in text_of(client.get(scenario.job(2).get_absolute_url()), ".timeline")


def test_the_form_shows_the_template_that_made_the_field_at_fault(stuck, as_, editor):
    page = as_(editor).get(f"/batches/new/?{CONFLICTS}")

    assert "URL path is now made with /{{ name | slug }}/" in text_of(page)


def test_a_roll_out_that_ends_at_a_gate_does_not_pass_for_published(scenario, lead, as_):
    job = scenario.run(town(1))
    scenario.apply(gates=["source"], templates=job.pipeline.definition["templates"] | {"body": "x"})
    batch = started(lead, "roll_out", {"list": "pages"})
    scenario.run()

    said = text_of(as_(lead).get(batch.get_absolute_url()), "#status")
    assert "1 of those that succeeded had not reached the site" in said


def test_long_work_says_its_rate_and_the_time_left():
    since = timezone.now() - timedelta(seconds=10)

    assert pace(1000, 13_000, since) == "100 a second, and about 2\xa0min to go."
    assert pace(0, 10, since) == ""


def test_after_a_pause_the_rate_counts_from_the_resume(scenario, editor):
    scenario.run(*(town(n, region="") for n in range(3)))
    batch = started(editor, "prioritise", priority="high")
    batch.items.filter(position=1).update(result="succeeded", applied_at=timezone.now())
    batch = resume_batch(editor, pause_batch(editor, batch, reason="Wait."), reason="Go on.")
    batch.items.filter(position=2).update(result="succeeded", applied_at=timezone.now())
    stretch = Stretch.of(batch, Tally.of(batch))

    assert (stretch.done, stretch.total, stretch.since > batch.started_at) == (1, 2, True)
