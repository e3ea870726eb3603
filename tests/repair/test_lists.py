import pytest

from jobs.engine import presence
from jobs.models import Job, Presence
from repair.actions.claim import claim
from repair.actions.repair import repair
from tests.support.pages import parse, text_of
from tests.support.scenario import town

pytestmark = pytest.mark.usefixtures("watching")


def titles(response):
    return [link.text() for link in parse(response).css(".row-link")]


def test_the_queue_has_exact_counts_and_the_most_urgent_first(scenario, as_, editor, colleague):
    scenario.run(town(0), *(town(n, region="") for n in (1, 2, 3)))
    Job.objects.filter(page__key="3").update(priority=4)
    claim(editor, scenario.job(1))
    claim(colleague, scenario.job(2))
    client = as_(editor)

    assert text_of(client.get("/"), ".tabs") == "Mine 1 Unassigned 1 All 3"
    assert titles(client.get("/")) == ["Town 3", "Town 1", "Town 2"]
    assert titles(client.get("/?tab=mine")) == ["Town 1"]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("q=ASH", ["Ashford"]),
        ("q=region+empty", ["Deal"]),
        ("q=%25", []),
        ("code=url_conflict", ["Ashford"]),
        ("pipeline=other", []),
        ("q=" + "9" * 30, []),
        ("q=%00&tab=nonsense&after=nonsense", ["Ashford", "Deal"]),
    ],
)
def test_filters_live_in_the_address(scenario, as_, viewer, query, found):
    scenario.conflict()
    scenario.run(town(3, "Deal", region=""))

    assert titles(as_(viewer).get(f"/?{query}")) == found


def test_paging_shows_every_job_once_even_as_jobs_leave(scenario, as_, editor):
    scenario.run(*(town(n, region="") for n in range(60)))
    client = as_(editor)
    first = client.get("/")
    repair(editor, scenario.job(0), reason="Again.")
    second = client.get("/" + parse(first).css_first("[rel=next]").attrs["href"])

    assert titles(first) + titles(second) == [f"Town {n}" for n in range(60)]


def test_an_empty_queue_says_what_to_do_next(db, as_, viewer):
    assert "A lead imports pages" in text_of(as_(viewer).get("/"), ".empty")


def test_a_banner_says_when_no_worker_is_running(db, as_, viewer):
    assert "No worker is running" in text_of(as_(viewer).get("/"))

    for kind in Presence.Kind:
        presence.announce(kind, "here:1")
    assert parse(as_(viewer).get("/")).css("main .banner") == []


def test_the_audit_log_opens_on_what_people_decided(scenario, as_, editor):
    repair(editor, scenario.conflict(), values={"region": "Sussex"}, reason="It moved.")
    response = as_(editor).get("/audit/")

    assert "editor edited the page · Ashford It moved. Region SurreySussex" in text_of(response)
    assert "started the job" not in text_of(response)
    assert "started the job" in text_of(as_(editor).get("/audit/?show=all"))


def test_a_static_site_can_be_read_from_the_console_but_runs_no_script(scenario, as_, viewer):
    scenario.apply(templates={"title": "T", "path": "/a/", "body": "[B](/b/) [C](//c.example/)"})
    scenario.run(town(1))
    response = as_(viewer).get("/sites/atlas/live/a/")

    links = [link.attrs["href"] for link in parse(response).css("main a")]
    assert links == ["/sites/atlas/live/b/", "//c.example/"]
    assert "sandbox" in response["Content-Security-Policy"]
    assert as_(viewer).get("/sites/atlas/live/sitemap.xml").status_code == 200


@pytest.mark.parametrize(
    "path", ["../rows.csv", "%2e%2e/rows.csv", "{home}/rows.csv", "out", "%00", "x" * 300]
)
def test_the_console_serves_nothing_outside_a_sites_folder(scenario, as_, viewer, path):
    scenario.run(town(1))
    (scenario.folder / "out").symlink_to(scenario.home / "rows.csv")

    assert (
        as_(viewer).get(f"/sites/atlas/live/{path.format(home=scenario.home)}").status_code == 404
    )
