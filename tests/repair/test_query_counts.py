"""A query more on a screen, or for a job, should be a decision."""

import pytest
from django.core.management import call_command
from django.db import connection

from jobs.engine.worker_loop import WorkerLoop
from jobs.models import Job, JobCount, PageCount
from repair.actions.abandon import abandon
from repair.actions.claim import claim
from repair.actions.hide import withdraw
from repair.actions.revise import revise
from repair.queries.counting import JobSet, fold_counts, pages_by
from tests.support.scenario import town

pytestmark = pytest.mark.usefixtures("watching")

SCREENS = {
    "/": 26,
    "/?q=town&tab=unassigned": 26,
    "/causes/": 21,
    "/reviews/": 19,
    "/board/": 18,
    "/jobs/": 18,
    "/jobs/JOB/": 43,
    "/pages/": 20,
    "/pages/PAGE/": 23,
    "/batches/": 14,
    "/sites/atlas/": 27,
    "/audit/?show=all": 14,
    "/dashboard/": 38,
    "/alerts/": 14,
}


def queries(work):
    seen = []

    def note(execute, sql, *rest):
        seen.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        work()
    return sum("SAVEPOINT" not in sql for sql in seen)


def test_each_screen_makes_its_number_of_queries_however_long_its_lists(scenario, as_, editor):
    client, job = as_(editor), scenario.conflict()
    scenario.apply("gated", gates=["source"])

    def after_adding(keys):
        scenario.add(*(town(n, region="Kent" * (n % 2)) for n in keys))
        scenario.add(*(town(100 + n) for n in keys), pipeline="gated")
        scenario.run()
        real = {a: a.replace("JOB", str(job.pk)).replace("PAGE", str(job.page_id)) for a in SCREENS}
        return {name: queries(lambda at=at: client.get(at)) for name, at in real.items()}

    assert after_adding(range(3, 5)) == SCREENS
    assert after_adding(range(5, 11)) == SCREENS


@pytest.mark.parametrize(("steps", "expected"), [(None, 40), (["validate"], 14)])
def test_a_job_makes_its_number_of_queries(scenario, steps, expected):
    scenario.apply(steps=steps, templates=None)
    scenario.add(*(town(n, title=f"T{n}", body=f"B{n}") for n in (1, 2)))
    loop = WorkerLoop()
    loop.run_job()

    assert queries(loop.run_job) == expected
    assert not Job.objects.filter(closed_at=None).exists()


def test_counts_follow_every_change_and_a_migration_mends_them(committed, scenario, editor):
    def by_claim():
        stuck = JobSet.in_repair()
        assert stuck.count_by("claimed_by") == JobSet(stuck.jobs, None).count_by("claimed_by")
        return stuck.count_by("claimed_by")

    scenario.run(*(town(n, region="") for n in range(3)))
    claim(editor, scenario.job(0))
    assert by_claim() == {None: 2, editor.user.pk: 1}
    Job.objects.update(claimed_by=editor.user)
    fold_counts()
    assert (by_claim(), JobCount.objects.count()) == ({editor.user.pk: 3}, 1)

    JobCount.objects.update(jobs=9)
    assert "differ from the jobs" in scenario.breaches()[0]
    call_command("migrate", verbosity=0)
    assert scenario.breaches() == []


def test_counts_of_pages_follow_their_visibility_and_their_open_jobs(scenario, editor, lead):
    scenario.run(town(1), town(2), town(3), town(4), town(5, region=""), town(6, region=""))
    revise(editor, scenario.job(1), reason="To edit it.")
    abandon(editor, revise(editor, scenario.job(2), reason="To edit it."), reason="No need.")
    abandon(editor, scenario.job(6), reason="No such town.")
    withdraw(lead, scenario.job(3), reason="Wrong.")
    scenario.run()
    fold_counts()

    assert +pages_by("visibility", "has_open_job") == {
        ("published", True): 1,
        ("published", False): 2,
        ("withdrawn", False): 1,
        ("draft", True): 1,
        ("draft", False): 1,
    }
    assert (PageCount.objects.count(), scenario.breaches()) == (5, [])
    PageCount.objects.filter(visibility="withdrawn").delete()
    assert "differ from the pages" in scenario.breaches()[0]


def test_a_changed_file_makes_as_many_queries_for_many_rows_as_for_few(scenario):
    scenario.run(*map(town, range(12)))

    def changing(keys):
        return queries(lambda: scenario.add(*(town(n, region="Devon") for n in keys), partial=True))

    assert changing(range(2)) == changing(range(2, 12))
    scenario.run()
    assert all("Devon" in scenario.html(f"/town-{n}/") for n in range(12))
