"""The fixes that a stopped job's page suggests, with no model."""

import pytest

from jobs.models import State
from jobs.planning.plan import Plan
from repair.actions.repair import repair
from repair.forms.suggestions import suggestions_for
from tests.support.scenario import town


@pytest.mark.parametrize(
    ("pipeline", "row", "wording"),
    [
        ({}, town(2, "Ashford", "Surrey"), "/ashford-surrey/"),
        (
            {"limits": {"description": {"max": 16}}},
            town(2, description="A town on the Stour"),
            "A town on the…",
        ),
        ({}, town(2, region="{{ countty }}", county="Kent"), "Kent"),
    ],
)
def test_a_suggestion_makes_the_job_pass(scenario, editor, pipeline, row, wording):
    scenario.apply(**pipeline)
    job = scenario.run(town(1, "Ashford"), row)
    [fix] = suggestions_for(Plan.load(job))
    assert fix.wording == wording

    value = (
        scenario.fields(2)[fix.field].replace(fix.passage, fix.wording)
        if fix.passage
        else fix.wording
    )
    repair(editor, job, values={fix.field: value}, reason="As suggested.")
    assert scenario.run(row).state == State.COMPLETED
