"""A query more on a screen, or for a job, should be a decision."""

import pytest
from django.core.management import call_command
from django.db import connection

from jobs.engine.worker_loop import WorkerLoop
from jobs.models import Job, JobCount
from repair.actions.claim import claim
from repair.queries.counting import JobSet, fold_counts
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
    "/pages/": 21,
    "/pages/PAGE/": 23,
    "/batches/": 14,
    "/sites/atlas/": 24,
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
