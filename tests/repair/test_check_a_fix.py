"""Checking a fix before it is saved."""

import pytest
from django.db import connection

from jobs.engine.preview import preview
from jobs.planning.plan import Plan
from repair.actions.overrides import with_edits
from repair.actions.repair import repair
from tests.support.scenario import with_step


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ({}, ["url_conflict"]),
        ({"path": "/new/"}, []),
        ({"name": "Staines"}, []),
        ({"region": "Kent", "path": "/new/"}, ["duplicate_content"]),
        (
            {"region": "", "title": "{{ x }}"},
            ["missing_field", "leftover_template", "url_conflict"],
        ),
    ],
)
def test_the_check_says_what_the_run_then_finds_and_stores_nothing(scenario, editor, values, codes):
    job, queries = scenario.conflict(), []
    with connection.execute_wrapper(lambda run, sql, *more: queries.append(sql) or run(sql, *more)):
        result = preview(with_edits(Plan.load(job), values, []))
    assert [problem.code for problem in result.problems] == codes
    assert {sql.split()[0] for sql in queries} == {"SELECT"}

    repair(editor, job, values=values, reason="Fix.")
    scenario.run()
    job = scenario.job(2)
    assert (job.failure.code if job.failure else job.page.url) == (
        codes[0] if codes else result.content.url
    )


def test_the_check_runs_no_step_that_is_slow_or_has_effects_and_says_so(scenario, script):
    scenario.apply(steps=with_step("scripted"))
    job = scenario.conflict()
    script.append(AssertionError("It ran."))
    result = preview(with_edits(Plan.load(job), {"path": "/new/"}, []))

    assert (result.passes, [step.name for step in result.unchecked], len(script)) == (
        True,
        ["scripted"],
        1,
    )
