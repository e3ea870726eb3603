"""Pulling a source from its address, and the brake."""

import gzip
import json
from datetime import timedelta
from io import BytesIO

import pytest
from django.core.management import CommandError
from django.db.models import F
from openpyxl import Workbook

from jobs.errors import Conflict, NotAllowed
from jobs.intake.fetching import address_of
from jobs.models import Alert, Credential, Job, Pipeline, Upload, UploadPart
from repair.actions.save_source import save_source, source_of
from repair.imports.actions import start_import
from repair.imports.pulls import pull
from tests.support.feed import as_csv, json_of
from tests.support.pages import form_data, text_of
from tests.support.scenario import town
from tests.support.web import Web, html, redirect

WHY = {"reason": "Because."}
ROWS = [town(key, note="A note") for key in range(1, 9)]
PULL = ("pull", "--pipeline=towns")
SHEET = "https://docs.google.com/spreadsheets/d/"


def workbook():
    book = Workbook()
    for row in (["id", "name", "region"], [1, "Town 1", "Kent"]):
        book.active.append(row)
    book.save(file := BytesIO())
    return file.getvalue()


def changed(count, **values):
    return [*(row | values for row in ROWS[:count]), *ROWS[count:]]


@pytest.mark.parametrize(
    "content", [[town(1)], json.dumps({"items": [town(1)]}).encode(), workbook()], ids=type
)
def test_each_kind_of_file_is_told_by_its_content(scenario, feed, content):
    assert feed.pull(content).report["created"] == 1
    assert "Town 1 is a town in Kent." in scenario.html("/town-1/")


@pytest.mark.parametrize(
    ("pasted", "fetched"),
    [
        ("A-b_1/edit?usp=sharing", "A-b_1/export?format=csv"),
        ("A/edit?gid=0#gid=77", "A/export?format=csv&gid=77"),
        ("e/2PACX-1/pubhtml?gid=5&single=true", "e/2PACX-1/pub?output=csv&gid=5"),
        ("A/export?format=xlsx", "A/export?format=xlsx"),
    ],
)
def test_a_google_sheets_link_becomes_its_tabs_export(pasted, fetched):
    assert address_of(SHEET + pasted) == SHEET + fetched


@pytest.mark.parametrize("has_etag", [True, False])
def test_an_unchanged_source_costs_one_request_and_opens_nothing(scenario, feed, web, has_etag):
    feed.apply()
    feed.serve(ROWS)
    web.pages |= {} if has_etag else {"/feed": (200, as_csv(ROWS))}
    assert json_of(*PULL)["created"] == 8

    report = json_of(*PULL)
    assert (report["rows"], report["unchanged"], Job.objects.count()) == (8, 8, 8)
    assert (len(web.requests), "If-None-Match" in web.requests[1].headers) == (2, has_etag)
    assert (Upload.objects.latest("id").state, UploadPart.objects.count()) == ("unchanged", 0)


def test_the_schedule_pulls_once_a_period_and_sooner_after_a_failure(scenario, feed, web):
    def later(hours):
        Upload.objects.update(created_at=F("created_at") - timedelta(hours=hours))
        scenario.run()
        return len(web.requests)

    feed.apply({"every_hours": 24})
    assert (later(0), later(0.5)) == (1, 1)
    feed.serve(ROWS)
    assert (later(0.6), later(23), later(2), len(scenario.sitemap())) == (2, 2, 3, 8)


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((503,), "The source is down for now (HTTP 503)."),
        ((401,), "does not let Mendery read it"),
        (html("<form>Sign in</form>"), "a web page, such as one to sign in on"),
        ((200, b""), "is empty"),
        ((200, b"code,name\n1,Deal\n"), "has no column “id”"),
        ((200, as_csv(ROWS)[:60], {"Content-Length": 900}), "The source"),
        ((200, gzip.compress(as_csv(ROWS))[:-20], {"Content-Encoding": "gzip"}), "The source"),
        (redirect("http://inside.example/feed"), "redirects to a private address"),
    ],
)
def test_a_pull_that_fails_changes_nothing_and_raises_an_alert(
    scenario, watching, feed, web, names, reply, said
):
    names["inside.example"] = ["127.0.0.1"]
    feed.apply({"gone": "withdraw"})
    feed.pull(ROWS[:3])
    web.pages["/feed"] = reply

    assert feed.pull().state == "refused"
    assert (len(scenario.sitemap()), Job.objects.count()) == (3, 3)
    assert said in Alert.objects.get(kind="source").message
    with pytest.raises(CommandError, match=said.partition(" (")[0]):
        json_of(*PULL)


def test_a_private_address_needs_an_engineer_to_allow_its_host(scenario, feed, web, lead):
    feed.apply({"allow_hosts": []})
    assert "is a private address" in feed.pull(ROWS).refusal
    assert web.requests == []

    pipeline = scenario.apply()
    for table in (feed.table, {"url": feed.table["url"]}):
        with pytest.raises(NotAllowed):
            save_source(lead, pipeline, table, **WHY)


def test_a_credential_goes_to_its_own_origin_alone(scenario, feed, web, lead, as_):
    with Web() as other:
        feed.apply({"allow_hosts": [web.host, other.host]})
        client, address = as_(lead), "/pipelines/towns/source/"
        client.post(
            address, form_data(client.get(address), "#table") | {"credential": "a:b-secret"} | WHY
        )
        web.pages["/feed"], other.pages["/file"] = (
            redirect(f"{other.url}/file"),
            (200, as_csv(ROWS)),
        )

        assert feed.pull().state == "done"
        sent = [each.requests[0].headers.get("Authorization") for each in (web, other)]
        assert (sent, "b-secret" in client.get(address).text) == (
            ["Basic YTpiLXNlY3JldA==", None],
            False,
        )
        client.post(address, form_data(client.get(address), "#table") | {"url": other.url} | WHY)
        assert not Credential.objects.exists()


def test_a_lead_cannot_move_a_source_that_uses_a_variable(scenario, feed, web, lead, monkeypatch):
    monkeypatch.setenv("MENDERY_SECRET_FEED", "a-token")
    pipeline = feed.apply({"secret_env": "MENDERY_SECRET_FEED"})
    feed.pull(ROWS[:1])
    assert web.requests[0].headers["Authorization"] == "Bearer a-token"

    with pytest.raises(NotAllowed, match="only an engineer can change its address"):
        save_source(lead, pipeline, source_of(pipeline) | {"url": "https://b.example/"}, **WHY)


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (ROWS[:2], "it would remove 6."),
        (changed(6, status="draft"), "it would hide 6."),
        (changed(6, robots="noindex"), "it would hide 6."),
        (changed(6, note=""), "it would empty a field of 6."),
        (changed(6, region="{{ x }}"), "it would break 6."),
        (changed(3, note="")[:5], "it would remove 3 and empty a field of 3."),
        (
            [{k: v for k, v in row.items() if k != "note"} for row in ROWS],
            "lost the column “Note”.",
        ),
    ],
)
def test_a_harmful_pull_waits_for_a_lead(scenario, watching, feed, rows, said):
    feed.apply({"gone": "withdraw"})
    feed.pull(ROWS)

    waiting = feed.pull(rows)
    assert (waiting.state, waiting.forecast["complete"]) == ("ready", True)
    assert (len(scenario.sitemap()), Job.objects.count()) == (8, 8)
    assert said in Alert.objects.get(kind="source").message


def test_five_pages_or_a_tenth_of_them_do_not_hold_a_pull(scenario, feed):
    many = [town(key) for key in range(1, 61)]
    feed.serve(many)
    feed.apply()
    json_of(*PULL)  # Their jobs have not run, and count all the same.

    for left in (54, 49):
        feed.serve(many[:left])
        assert json_of(*PULL)["gone"] == 60 - left
    feed.serve(many[:43])
    with pytest.raises(CommandError, match="Of the pipeline's 49 pages, it would remove 6"):
        json_of(*PULL)
    assert json_of(*PULL, "--accept")["gone"] == 17


def test_a_newer_pull_replaces_it_and_is_held_to_the_last_accepted_one(scenario, feed, lead):
    feed.apply({"gone": "withdraw"})
    feed.pull(ROWS)
    first, same, second = feed.pull(ROWS[:2]), feed.pull(), feed.pull(ROWS[:1])
    first.refresh_from_db()
    assert (first.state, same.same_as, second.state) == ("replaced", first, "ready")
    with pytest.raises(Conflict):
        start_import(lead, first)

    start_import(lead, second)
    scenario.run()
    assert scenario.sitemap() == ["/town-1/"]


def test_a_source_that_recovers_ends_the_wait(scenario, feed):
    feed.pull(ROWS)
    feed.pull(ROWS[:1])
    feed.pull(ROWS)

    assert [each.state for each in Upload.objects.order_by("id")] == ["done", "replaced", "done"]
    assert Job.objects.count() == 8


def test_a_rejected_file_is_not_asked_about_again(scenario, feed, lead, as_):
    feed.pull(ROWS)
    as_(lead).post(feed.pull(ROWS[:1]).get_absolute_url(), {"do": "drop"})

    assert "which was rejected" in text_of(as_(lead).get(feed.pull().get_absolute_url()))
    assert len(scenario.sitemap()) == 8


def test_a_lead_maps_a_renamed_column_and_later_pulls_follow(scenario, feed, lead, as_):
    def renamed(region):
        return [
            {"id": r["id"], "name": r["name"], "county": region, "note": "A note"} for r in ROWS
        ]

    feed.pull(ROWS)
    client, address = as_(lead), feed.pull(renamed("Fife")).get_absolute_url()
    assert "It has lost the column “Region”." in text_of(client.get(address))
    for typed in ({"column-county": "region", "do": "preview"}, {"do": "import"}):
        assert "Fife" not in scenario.html("/town-1/")
        client.post(address, form_data(client.get(address), "main form[hx-post]") | typed)
        scenario.run()

    assert "in Fife." in scenario.html("/town-1/")
    assert feed.pull(renamed("Essex")).report["changed_fields"] == {"Region": 8}


def test_two_pulls_of_one_pipeline_do_not_overlap(scenario, feed, lead, api):
    feed.apply()
    assert api(lead, "pipelines/towns/pull").json()["state"] == "fetching"
    with pytest.raises(Conflict, match="under way"):
        pull(lead, Pipeline.objects.get())


def test_the_same_file_is_taken_again_after_an_upload(scenario, feed):
    feed.pull(ROWS)
    report = scenario.add(ROWS[0] | {"region": "Fife"})
    assert (report.gone, "its next pull puts back" in report.notes[0]) == (0, True)

    assert (feed.pull().report["updated"], feed.pull().state) == (1, "unchanged")
    assert "in Kent." in scenario.html("/town-1/")
