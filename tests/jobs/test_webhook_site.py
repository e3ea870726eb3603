from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from jobs.models import Page, State, WriteIntent
from jobs.sdk.http import retry_after
from repair.actions.abandon import abandon
from repair.actions.repair import repair
from tests.support.scenario import town
from tests.support.servers import free_port


@pytest.fixture(autouse=True)
def site(scenario, cms):
    scenario.use_webhook(cms)


def let_intents_age():
    WriteIntent.objects.update(
        sent_at=timezone.now() - timedelta(hours=1),
        check_at=timezone.now(),
        created_at=timezone.now() - timedelta(hours=1),
    )


def test_a_page_is_sent_signed_with_a_key_that_names_it_and_its_revision(scenario, cms):
    job = scenario.run(town(1, "Deal"))
    [(headers, body)] = cms.publish_requests

    assert (job.state, job.page.remote_id) == (State.COMPLETED, "post-1")
    assert headers["webhook-id"] == f"{job.page.uuid}-1"
    assert headers["Idempotency-Key"] == f'"{job.page.uuid}-1"'
    assert headers["X-Correlation-ID"] == str(job.correlation_id)
    assert body["data"]["html"] == "<p>Deal is a town in Kent.</p>\n"


@pytest.mark.parametrize(
    ("reply", "code", "state"),
    [
        ((401,), "auth_failed", State.FAILED_PERMANENT),
        ((402,), "quota_exceeded", State.FAILED_PERMANENT),
        ((404,), "misconfigured", State.FAILED_PERMANENT),
        ((302, None, {"Location": "/login"}), "misconfigured", State.FAILED_PERMANENT),
        ((200, b"<html>Sign in</html>"), "misconfigured", State.FAILED_PERMANENT),
        ((409,), "cms_conflict", State.NEEDS_MANUAL_REPAIR),
        ((422,), "content_refused", State.NEEDS_MANUAL_REPAIR),
        ((429,), "rate_limited", State.RETRY_WAIT),
        ((500,), "dependency_unavailable", State.RETRY_WAIT),
    ],
)
def test_each_reply_is_classified_where_it_is_seen(scenario, cms, reply, code, state):
    cms.faults.append(reply)
    job = scenario.run(town(1))

    assert (job.failure.code, job.state, job.page.visibility) == (code, state, "draft")
    assert job.failure.dependency == "atlas"


def test_the_sites_own_words_reach_the_field_that_they_are_about(scenario, cms):
    cms.faults.append((422, {"error": "Tables are not allowed.", "field": "html"}))
    failure = scenario.run(town(1)).failure

    assert failure.message == "atlas refused the page (HTTP 422): Tables are not allowed."
    assert (failure.fields, failure.endpoint) == (["body"], cms.url)


def test_a_site_that_cannot_be_reached_certainly_has_no_page(scenario):
    scenario.site["url"] = f"http://127.0.0.1:{free_port()}/?token=private"
    failure = scenario.run(town(1)).failure

    assert (failure.code, failure.uncertain) == ("dependency_unavailable", False)
    assert "private" not in failure.endpoint
    assert not WriteIntent.objects.exists()


@pytest.mark.parametrize("secret", ["", "whsec_a", "whsec_b3RoZXIga2V5"])
def test_a_missing_malformed_or_wrong_secret_needs_an_engineer(scenario, monkeypatch, secret):
    monkeypatch.setenv("MENDERY_SECRET_CMS", secret)

    assert scenario.run(town(1)).failure.code == "auth_failed"


@pytest.mark.parametrize(
    ("url", "kept"), [("https://cms.example/p/1", True), ("javascript:alert(1)", False)]
)
def test_the_page_has_the_address_that_the_site_reports(scenario, cms, url, kept):
    cms.tells_status = False
    cms.faults.append((201, {"url": url}))

    assert scenario.run(town(1)).page.url == (url if kept else "https://atlas.example/town-1/")


@pytest.mark.parametrize(
    "form", ["%a, %d %b %Y %H:%M:%S GMT", "%A, %d-%b-%y %H:%M:%S GMT", "%a %b %e %H:%M:%S %Y"]
)
def test_retry_after_is_read_in_each_of_its_forms(form):
    in_a_day = datetime.now(UTC) + timedelta(days=1)

    assert retry_after(in_a_day.strftime(form)) == pytest.approx(86_400, abs=600)
    assert [retry_after(text) for text in ("120", "soon", "-1", "")] == [120, None, None, None]


def test_after_a_lost_reply_the_site_is_asked_and_nothing_is_sent_twice(scenario, cms):
    cms.faults.append("lose reply")
    job = scenario.run(town(1))

    assert (job.state, scenario.codes(1)) == (State.COMPLETED, ["connection_lost"])
    assert len(cms.publish_requests) == 1


@pytest.mark.parametrize("tells_status", [True, False])
def test_a_request_that_never_arrived_is_repeated_exactly(scenario, cms, tells_status):
    cms.faults, cms.tells_status = ["drop"], tells_status

    assert scenario.run(town(1)).state == State.COMPLETED
    first, second = cms.publish_requests
    assert (first[0]["webhook-id"], first[1]) == (second[0]["webhook-id"], second[1])


def test_a_site_that_can_neither_tell_nor_take_a_repeat_is_left_to_a_person(scenario, cms, editor):
    scenario.use_webhook(cms, idempotent=False)
    cms.faults, cms.tells_status = ["drop"], False
    job = scenario.run(town(1))
    assert (job.failure.code, len(cms.publish_requests)) == ("outcome_unknown", 1)

    repair(editor, job, reason="I looked, and it is not there.")
    scenario.run()
    assert (scenario.job(1).state, len(cms.publish_requests)) == (State.COMPLETED, 2)


def test_a_site_that_takes_no_repeat_is_given_time_to_finish_the_first(scenario, cms):
    scenario.use_webhook(cms, idempotent=False)
    cms.faults.append("drop")
    assert (scenario.run(town(1)).state, len(cms.publish_requests)) == (State.RETRY_WAIT, 1)

    let_intents_age()
    scenario.run_out_the_retries()
    assert (scenario.job(1).state, len(cms.publish_requests)) == (State.COMPLETED, 2)


@pytest.mark.parametrize(("fault", "arrived"), [("lose reply", True), ("drop", False)])
def test_an_abandoned_jobs_write_is_settled_before_its_url_is_freed(
    scenario, cms, editor, fault, arrived
):
    scenario.apply(retry={"retries": 0})
    cms.faults.append(fault)
    abandon(editor, scenario.run(town(1, "Deal")), reason="No.")
    assert scenario.run(town(2, "Deal", "Essex")).failure.code == "url_conflict"

    let_intents_age()
    scenario.run()
    assert (scenario.job(1).page.is_live, scenario.job(2).page.is_live) == (arrived, not arrived)
    assert [page["key"] for page in cms.pages.values()] == ["1" if arrived else "2"]
    assert scenario.breaches() == []


@pytest.mark.parametrize("tells_status", [True, False])
def test_a_site_that_may_have_lost_the_live_revision_gets_it_again(
    scenario, cms, editor, tells_status
):
    scenario.run(town(1, "Deal"))
    abandon(editor, scenario.run(town(1, "Abandoned", region="")), reason="No.")
    cms.pages.clear()
    cms.tells_status = tells_status
    Page.objects.update(needs_recheck=True)
    scenario.run()

    assert (cms.live("1")["title"], cms.live("1")["revision"]) == ("Deal", 2)
    assert (Page.objects.get().live_revision, WriteIntent.objects.count()) == (2, 0)


def test_a_site_that_is_slow_to_show_a_page_is_given_time(scenario, cms):
    cms.faults.append((202,))
    job = scenario.run(town(1))
    assert (job.state, job.failure.code) == (State.RETRY_WAIT, "not_visible_yet")

    cms.write(cms.publish_requests[0][1]["data"])
    scenario.run_out_the_retries()
    assert (scenario.job(1).state, len(cms.publish_requests)) == (State.COMPLETED, 1)


def test_the_scheduler_never_sends_a_page_again_to_a_site_that_takes_no_repeat(scenario, cms):
    scenario.use_webhook(cms, idempotent=False)
    scenario.run(town(1))
    cms.pages.clear()
    Page.objects.update(needs_recheck=True)
    scenario.run()
    let_intents_age()
    scenario.run()

    assert len(cms.publish_requests) == 1
