"""The dashboard and the alerts say what their links then list."""

from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from repair.actions.repair import repair
from repair.alerts.incidents import watch_for_incidents
from tests.support.history import at_rate
from tests.support.scenario import town

pytestmark = pytest.mark.database("sqlite")


def test_a_figure_gives_attempts_and_jobs_and_a_scheduled_job_is_no_retry(scenario, visit, editor):
    scenario.run(town(1, region=""), town(2, region=""))
    repair(editor, scenario.job(1), reason="Again.")
    tomorrow = (timezone.now() + timedelta(days=1)).isoformat()
    scenario.apply("later", contract={"publish_after": tomorrow})
    scenario.add(town(3), pipeline="later")
    scenario.run()
    page = visit(editor, "/dashboard/")

    expect(page.locator(".tiles")).to_contain_text("in 2 jobs")
    page.get_by_role("link", name="Permanent: needs a change: 3 in 2 jobs").click()
    expect(page.locator(".row-link")).to_have_count(2)

    page.go_back()
    expect(page.locator(".ages tbody th")).to_have_text(["Scheduled", "Needs a fix"])
    page.get_by_role("row", name="Scheduled").get_by_role("link").click()
    expect(page.locator(".row-link")).to_have_text(["Town 3"])
    for status, titles in [("Will retry", []), ("Scheduled", ["Town 3"])]:
        page.goto("/jobs/")
        page.get_by_text("Filters").click()
        page.get_by_label("Status").select_option(label=status)
        expect(page.get_by_text("Filters (1)")).to_be_visible()
        expect(page.locator(".row-link")).to_have_text(titles)


def test_the_sentence_of_a_spike_or_a_new_cause_follows_its_failures(scenario, visit, viewer):
    scenario.add(town(1), hold=True)
    job, last_week = scenario.job(1), timezone.now() - timedelta(days=7)
    at_rate(job, "validate", 500, 10, "too_long", "title", at=last_week)
    page = visit(viewer)

    for failed, spike, new in [(20, "(20 of 40)", "3 so far"), (40, "(60 of 80)", "6 so far")]:
        at_rate(job, "validate", 40, failed, "too_long", "title")
        at_rate(job, "publish", 3, 3, "content_refused")
        watch_for_incidents()
        page.goto("/alerts/")
        expect(page.get_by_role("link", name=f"{spike}, up from 2%.")).to_be_visible()
        expect(page.get_by_role("link", name=new)).to_be_visible()
