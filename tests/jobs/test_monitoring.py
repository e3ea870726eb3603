import time
from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.models import (
    Action,
    Decision,
    Event,
    Finding,
    Job,
    LinkStatus,
    Page,
    Pipeline,
    Priority,
    State,
)
from jobs.monitoring import rechecks
from jobs.monitoring.inspection import Inspection
from repair.actions.abandon import abandon
from repair.actions.claim import claim
from repair.actions.dismiss import dismiss
from repair.actions.hide import unlist, withdraw
from repair.actions.repair import repair
from repair.actions.review import review
from repair.actions.revise import revise
from tests.support.pages import form_data, text_of
from tests.support.scenario import AS_GIVEN, article
from tests.support.web import html, redirect

TASKS = {
    name: {"based_on": name, "site": "atlas"}
    for name in ("refresh", "broken_link", "crawl_issue", "review_task")
}
NOINDEX = ('content="index, follow"', 'content="noindex"')


@pytest.fixture
def site(scenario, web):
    def apply(**monitor):
        monitor = {"per_minute": 60_000, "allow_hosts": [web.host]} | monitor
        scenario.apply(monitor=monitor, **AS_GIVEN)

    apply()
    return apply


def test_a_broken_link_and_a_noindex_are_found_once_repaired_and_rechecked(
    scenario, web, site, editor, as_
):
    scenario.configure(pipeline=TASKS)
    web.pages = {"/old": html("Here."), "/new": html("Here.")}
    scenario.run(article(1, body=f"See [this]({web.url}/old)."), article(2), article(3))
    assert scenario.recheck() == {"pages": 3, "sound": 3}
    del web.pages["/old"]
    scenario.tamper("/article-2/", *NOINDEX)

    assert scenario.recheck() == {"pages": 3, "sound": 1, "opened": 2}
    logged = Event.objects.exclude(job=None).count()
    for _ in range(10):
        assert scenario.recheck() == {"pages": 3, "sound": 1, "faulty": 2}
    assert (Job.objects.count(), Event.objects.exclude(job=None).count()) == (5, logged)

    link, noindex = scenario.job(1), scenario.job(2)
    assert (link.task.name, link.failure.code) == ("broken_link", "broken_link")
    assert (noindex.task.name, noindex.failure.code) == ("crawl_issue", "unexpected_noindex")
    assert noindex.priority == Priority.HIGH
    queue = text_of(as_(editor).get("/?pipeline=broken_link"), ".rows")
    assert "Broken-link fix · Towns" in queue
    assert "Article 2" not in queue

    repair(editor, link, reason="Perhaps it is back.")
    scenario.run()
    assert (scenario.job(1), scenario.codes(1)) == (link, ["broken_link"] * 2)

    repair(editor, link, values={"body": f"See [this]({web.url}/new)."}, reason="It has moved.")
    repair(editor, noindex, reason="Publish it again.")
    scenario.run()
    assert [scenario.job(key).state for key in (1, 2)] == [State.COMPLETED] * 2
    assert scenario.steps_run(2)[-4:] == ["publish", "sitemap", "verify", "recheck"]
    assert "noindex" not in scenario.html("/article-2/")
    assert (Finding.objects.count(), scenario.recheck()) == (0, {"pages": 3, "sound": 3})
    assert (Job.objects.count(), scenario.breaches()) == (5, [])


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("</main>", '<a href="../nowhere/">x</a></main>', "broken_link"),
        ("</main>", '<img src="/lost.png"></main>', "broken_link"),
        ("</head>", '<meta name="GoogleBot" content="none"></head>', "unexpected_noindex"),
        ('canonical" href="https://atlas', 'canonical" href="https://else', "unexpected_canonical"),
        ('"@context"', "@context", "invalid_structured_data"),
        ('"@type"', '"type"', "invalid_structured_data"),
        (None, None, "page_missing"),
    ],
)
def test_what_was_done_to_a_file_is_found_and_a_rerun_mends_it(
    scenario, site, editor, old, new, code
):
    scenario.run(article(1))
    if old:
        scenario.tamper("/article-1/", old, new)
    else:
        (scenario.folder / "article-1" / "index.html").unlink()

    scenario.recheck()
    assert scenario.codes(1) == [code]

    repair(editor, scenario.job(1), reason="Publish it again.")
    scenario.run()
    assert (scenario.job(1).state, scenario.recheck()["sound"]) == (State.COMPLETED, 1)


def test_what_was_meant_is_no_fault(scenario, site, editor):
    links = "[a](/article-2) [b](#top) [c](mailto:a@b.example) [d](/?x=1#y) [e](/café/)"
    scenario.run(article(2), article(3), article(4, path="/café/"), article(5))
    scenario.run(article(1, body=links), article(6, canonical="/article-2/"))
    unlist(editor, scenario.job(3), reason="Thin.")
    withdraw(editor, scenario.job(5), reason="Wrong.")
    repair(
        editor, revise(editor, scenario.job(4), reason="x"), values={"path": "/b/"}, reason="Moved."
    )
    scenario.run()
    scenario.tamper(
        "/b/", "</head>", '<meta name="robots" content="max-image-preview: none"></head>'
    )
    scenario.tamper("/b/", "</body>", '<footer><a href="/on-every-page/">x</a></footer></body>')

    assert scenario.recheck() == {"pages": 5, "sound": 5}


def test_only_a_link_that_is_gone_is_broken_and_each_is_opened_once(scenario, web, site):
    site(ignore_links=["*/ignored"])
    web.pages = {"/down": (503,), "/shy": (403,), "/moved": redirect("/lost"), "/ok": html("")}
    urls = [web.url + path for path in (*web.pages, "/ignored")] + ["http://unknown.test/"]
    body = " ".join(f"<{url}>" for url in urls)
    scenario.run(article(1, body=body), article(2, body=body))

    scenario.recheck()
    assert sorted(web.paths) == ["/down", "/lost", "/moved", "/ok", "/shy"]
    assert [p["subject"] for p in scenario.page(1).findings.get().problems] == [f"{web.url}/moved"]

    LinkStatus.objects.exclude(gone_since=None).update(
        gone_since=timezone.now() - timedelta(days=2)
    )
    scenario.recheck()
    assert scenario.page(1).findings.get().problems[1]["subject"] == "http://unknown.test/"


def test_a_link_to_a_private_address_is_not_opened(scenario, web, site):
    site(allow_hosts=[])
    scenario.run(article(1, body=f"<{web.url}/lost>"))
    assert (scenario.recheck()["sound"], web.requests) == (1, [])


def test_visits_to_one_host_keep_to_the_rate(scenario, web, site):
    site(per_minute=600)
    scenario.run(article(1, body=" ".join(f"<{web.url}/{n}>" for n in range(6))))
    began = time.monotonic()
    scenario.recheck()

    assert len(web.requests) == 6
    assert all(each.at - began >= 0.099 * n for n, each in enumerate(web.requests))


def test_a_finding_joins_the_open_job_which_then_ends_with_a_recheck(scenario, site, editor, as_):
    scenario.run(article(1))
    job = scenario.run(article(1, title=""))
    scenario.tamper("/article-1/", *NOINDEX)

    assert scenario.recheck()["faulty"] == 1
    assert (scenario.job(1), scenario.job(1).failure.code) == (job, "missing_field")
    assert "not to index it" in text_of(as_(editor).get(job.get_absolute_url()), ".findings")

    repair(editor, job, values={"title": "Back"}, reason="It was emptied.")
    scenario.run()
    assert (scenario.steps_run(1)[-1], Finding.objects.count()) == ("recheck", 0)


@pytest.mark.parametrize("way", ["dismiss", "abandon"])
def test_a_dismissed_finding_stays_quiet_until_it_changes(scenario, site, editor, way):
    scenario.run(article(1, body="[a](/soon/)"))
    scenario.recheck()
    if way == "dismiss":
        dismiss(editor, scenario.job(1), code="broken_link", reason="It goes live tomorrow.")
    else:
        abandon(editor, scenario.job(1), reason="It goes live tomorrow.")

    assert not scenario.job(1).is_open
    assert scenario.recheck()["sound"] == 1
    scenario.tamper("/article-1/", "</main>", '<a href="/other/">b</a></main>')
    assert scenario.recheck()["opened"] == 1
    assert scenario.job(1).failure.summary == "Its link to https://atlas.example/other/ is broken."


def test_a_job_whose_fault_has_gone_closes_unless_someone_is_at_it(scenario, site, editor):
    scenario.run(*(article(key, body=f"{key} [a](/article-9/)") for key in (1, 2, 3)))
    scenario.recheck()
    claim(editor, scenario.job(2))
    repair(editor, scenario.job(3), values={"title": "Mine"}, rerun=None, reason="Meanwhile.")
    scenario.run(article(9))

    scenario.recheck()

    assert [scenario.job(key).is_open for key in (1, 2, 3)] == [False, True, True]
    assert Event.objects.filter(action=Action.FINDING_GONE).count() == 3


def test_a_passed_review_date_opens_a_task_that_a_reviewer_must_pass(
    scenario, site, editor, reviewer
):
    scenario.configure(pipeline=TASKS)
    today = timezone.now().date()
    scenario.run(article(1, review_by=today - timedelta(days=1)), article(2, review_by=today))
    assert scenario.run(article(3, review_by="soon")).failure.fields == ["review_by"]

    assert scenario.recheck() == {"pages": 2, "sound": 1, "opened": 1}
    assert scenario.page(2).check_at.date() == today + timedelta(days=1)

    repair(editor, scenario.job(1), values={"review_by": "2999-01-01"}, reason="Still true.")
    scenario.run()
    assert (scenario.job(1).task.name, scenario.job(1).step) == ("review_task", "source_review")
    assert scenario.approve_everything(1, reviewer).state == State.COMPLETED
    assert (
        scenario.run(article(1, body="Changed.")).state == State.COMPLETED
    )  # The gate was the task's.


def test_what_a_reviewer_turned_down_neither_quiets_a_finding_nor_slips_out_later(
    scenario, site, editor, reviewer
):
    scenario.configure(pipeline=TASKS)
    scenario.run(article(1, review_by="2020-01-01"), article(2, review_by="2020-01-01"))
    scenario.recheck()
    repair(
        editor, scenario.job(1), values={"review_by": "2999-01-01", "body": "Untrue."}, reason="x"
    )
    scenario.run()
    review(reviewer, scenario.job(1), Decision.REJECT, note="No.")
    abandon(editor, scenario.job(2), reason="Not now.")

    assert scenario.recheck()["opened"] == 1
    dismiss(editor, scenario.job(1), code="review_due", reason="Not now.")
    scenario.run(article(1, title="New"), article(2, title="Newer"))

    assert [scenario.job(key).state for key in (1, 2)] == [State.AWAITING_REVIEW, State.COMPLETED]


def test_dismissing_loses_nothing_that_was_typed(scenario, site, editor, as_):
    scenario.run(article(1, body="[a](/soon/)"))
    scenario.recheck()
    client, address = as_(editor), scenario.job(1).get_absolute_url()
    typed = {"do": "dismiss:broken_link", "reason": "x", "f-title": "Typed"}

    refused = client.post(address, form_data(client.get(address)) | typed)

    assert (form_data(refused)["f-title"], scenario.job(1).is_open) == ("Typed", True)


def test_a_host_in_any_script_is_opened_under_its_name(scenario, web, site, names):
    names["xn--mnchen-3ya.test"], web.pages["/%C3%BC"] = ["127.0.0.1"], html("")
    site(allow_hosts=["münchen.test"])
    scenario.run(article(1, body=f'<a href="http://münchen.test:{web.server_port}/ü">a</a>'))

    assert (scenario.recheck()["sound"], web.paths) == (1, ["/%C3%BC"])


def test_a_page_that_is_withdrawn_or_has_lost_its_pipeline_is_left_alone(scenario, site, editor):
    scenario.run(article(1, body="[a](/lost/)"))
    scenario.recheck()
    withdraw(editor, scenario.job(1), reason="Out of date.")
    scenario.run(article(2, body="[b](/lost/)"))
    Pipeline.objects.update(removed=True)

    assert (scenario.job(1).is_open, Finding.objects.count(), scenario.recheck()) == (False, 0, {})


def test_a_file_that_someone_wrote_by_hand_is_not_called_missing(scenario, site):
    scenario.run(article(1))
    (scenario.folder / "article-1" / "index.html").write_text(
        '<meta name="robots" content="noindex">'
    )
    scenario.recheck()

    assert scenario.codes(1) == ["unexpected_noindex"]


def test_the_schedule_rechecks_each_page_when_it_is_due(scenario, site):
    scenario.run(article(1), article(2))
    for key in (1, 2):
        scenario.tamper(f"/article-{key}/", *NOINDEX)
    assert rechecks.recheck_due() == 0

    Page.objects.filter(key="1").update(check_at=timezone.now())
    assert (rechecks.recheck_due(), rechecks.recheck_due()) == (1, 0)
    assert (scenario.job(1).in_repair, scenario.job(2).in_repair) == (True, False)
    assert (scenario.page(1).check_at - timezone.now()).days == 6

    site(every_days=0)
    scenario.run(article(3))
    assert not Page.objects.exclude(check_at=None).exists()


def test_the_screens_wait_for_a_recheck_until_it_has_ended(
    scenario, site, editor, as_, monkeypatch
):
    scenario.run(article(1))
    run, during = Inspection.run, []

    def waiting():
        screens = (scenario.page(1).get_absolute_url(), "/sites/atlas/")
        return ['hx-select="#watch"' in as_(editor).get(screen).text for screen in screens]

    def looked_at(inspection, expected):
        during.extend(waiting())
        return run(inspection, expected)

    monkeypatch.setattr(Inspection, "run", looked_at)
    before = waiting()
    scenario.recheck()

    assert (before, during, waiting()) == ([False, False], [True, True], [False, False])


def test_what_was_seen_before_a_new_revision_is_not_reported(scenario, site, monkeypatch):
    scenario.run(article(1, body="[a](/lost/)"))
    run = Inspection.run

    def overtaken(inspection, expected):
        faults = run(inspection, expected)
        scenario.run(article(1, body="Mended."))
        return faults

    monkeypatch.setattr(Inspection, "run", overtaken)

    assert (scenario.recheck()["put_off"], Finding.objects.count()) == (1, 0)


def test_a_crawlers_export_opens_one_task_for_each_live_page(scenario, site, editor):
    scenario.configure(pipeline=TASKS)
    scenario.run(article(1), article(2))
    rows = [
        {"Address": "https://atlas.example/article-1/", "Issue": "Two h1 headings"},
        {"Address": "https://atlas.example/article-1/", "Issue": "Slow"},
        {"Address": "/article-2", "Issue": ""},
        {"Address": "https://atlas.example/lost/", "Issue": "404"},
    ]

    reports = [
        scenario.add(*rows, pipeline="crawl_issue", dry_run=dry) for dry in (True, False, False)
    ]

    counts = [(r.created, r.unchanged, r.skipped) for r in reports]
    assert counts == [(2, 1, 1), (2, 1, 1), (0, 3, 1)]
    job = scenario.job(1)
    assert (job.label, job.events.get().reason) == ("Crawl issue · Towns", "Two h1 headings")
    repair(editor, job, values={"body": "One heading."}, reason="Mended.")
    scenario.run()
    assert "One heading." in scenario.html("/article-1/")
