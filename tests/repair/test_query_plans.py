"""Work must not grow with the history. SQLite's plans are the same at any size, and it counts."""

from datetime import timedelta
from functools import partial

import pytest
from django.db import connection
from django.utils import timezone

from config.passes import UPKEEP
from jobs.engine.worker_loop import WorkerLoop
from jobs.models import Attempt, Event, Failure, Job, Page, State, Stay
from repair.actions.claim import claim
from repair.actions.pause import pause
from repair.insights.tallies import add_up_attempts
from repair.queries.counting import fold_counts
from tests.support.scenario import town

pytestmark = [pytest.mark.database("sqlite"), pytest.mark.usefixtures("watching")]

# Those that count every page, or search all of them, are left out.
SCREENS = [
    *("/", "/?tab=mine", "/?tab=unassigned", "/?pipeline=towns", "/?site=atlas", "/causes/"),
    *("/?q=ashford", "/?q=ashford&pipeline=towns", "/?code=url_conflict", "/reviews/", "/board/"),
    *("/jobs/", "/jobs/?state=paused", "/jobs/2/", "/pages/1/", "/audit/", "/audit/?show=all"),
    *("/dashboard/", "/dashboard/?pipeline=towns", "/batches/", "/alerts/"),
    *("/jobs/?state=scheduled", "/jobs/?state=retrying", "/notifications/"),
]


def add_history(count):
    """Pages that were mended and published long ago."""
    then, first = timezone.now() - timedelta(days=200), Page.objects.earliest("id")
    times = {"created_at": then, "state_since": then, "closed_at": then, "due_at": None}
    live = {"visibility": "published", "live_revision": 1, "source": {}}
    pipeline, places = first.pipeline, Page.places(first.site_id)
    pages = Page.objects.bulk_create(
        Page(site=first.site, pipeline=pipeline, key=f"old{n}", place=n, url=f"/old{n}", **live)
        for n in (next(places) for _ in range(count))
    )
    jobs = Job.objects.bulk_create(
        Job(page=page, pipeline=pipeline, state=State.COMPLETED, stage="published", **times)
        for page in pages
    )
    ran = {"run": 1, "step": "publish", "pipeline_version": pipeline.current}
    attempts = Attempt.objects.bulk_create(
        Attempt(job=job, outcome=outcome, started_at=then, finished_at=then, **ran)
        for outcome in ("failed", "succeeded")
        for job in jobs
    )
    failed = {"run": 1, "step": "publish", "code": "timeout", "problems": [], "attempts": 1}
    flags = {"retryable": True, "uncertain": False, "spent_retry": True}
    Failure.objects.bulk_create(
        Failure(attempt=each, job=each.job, first_at=then, last_at=then, **failed, **flags)
        for each in attempts[:count]
    )
    Event.objects.bulk_create(
        Event(job=job, at=then, action="completed", automatic=automatic)
        for job in jobs
        for automatic in (True, False)
    )
    Stay.objects.bulk_create(
        Stay(job=job, pipeline=pipeline, first=True, failed_at=then, began_at=then, ended_at=then)
        for job in jobs
    )
    fold_counts()
    add_up_attempts()


def instructions(work):
    """That SQLite carries out for it, once what it has to catch up on is done."""
    work()
    ticks = []
    connection.connection.set_progress_handler(partial(ticks.append, 1), 1)
    try:
        work()
    finally:
        connection.connection.set_progress_handler(None, 1)
    return len(ticks)


@pytest.mark.parametrize("has_a_paused_job", [False, True])
@pytest.mark.slow
def test_no_screen_pass_or_job_reads_the_history(scenario, as_, editor, has_a_paused_job):
    client = as_(editor)
    scenario.conflict()
    if has_a_paused_job:
        pause(editor, claim(editor, scenario.run(town(3, region=""))), reason="Wait.")
    scenario.add(*(town(key) for key in range(10, 14)))

    def show(address):
        assert client.get(address).status_code == 200

    duties = {
        **{address: partial(show, address) for address in SCREENS},
        **{each.run.__name__: each.run for each in UPKEEP},
        "a job": WorkerLoop().run_job,
    }

    def after_adding(count):
        add_history(count)
        return {name: instructions(work) for name, work in duties.items()}

    before, after = after_adding(100), after_adding(1000)

    assert scenario.job(13).state == State.COMPLETED
    # To read a row takes three instructions or more.
    assert {name: after[name] - n for name, n in before.items() if after[name] - n > 2000} == {}
