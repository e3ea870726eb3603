"""Letting one job past one check."""

import pytest

from jobs.errors import Refusal
from jobs.models import State
from repair.actions.abandon import abandon
from repair.actions.repair import repair
from repair.actions.waive import waive
from tests.support.scenario import town

WHY = {"reason": "Because."}


def test_a_waiver_holds_for_one_check_while_the_value_stays(scenario, editor):
    scenario.apply(limits={"title": {"max": 3}}, waivable=["too_long"])
    job = scenario.run(town(1, "Deal", ""))
    with pytest.raises(Refusal, match="does not allow"):
        waive(editor, job, code="missing_field", field="region", reason="No matter.")
    waive(editor, job, code="too_long", field="title", reason="It is its name.")
    scenario.run()
    assert [problem["code"] for problem in scenario.job(1).failure.problems] == ["missing_field"]

    assert scenario.run(town(1, "Dover")).failure.code == "too_long"
    assert scenario.run(town(1, "Deal")).state == State.COMPLETED
    assert scenario.run(town(1, "Deal", "Essex")).state == State.COMPLETED
    assert scenario.run(town(1, "Dover", "Essex")).failure.code == "too_long"


def test_a_waiver_is_set_aside_with_its_job(scenario, editor):
    scenario.apply(limits={"title": {"max": 3}}, waivable=["too_long"])
    job = scenario.run(town(1, "Deal", ""))
    abandon(editor, waive(editor, job, code="too_long", field="title", **WHY), **WHY)

    assert scenario.run(town(1, "Deal", "Kent", more="x")).state != State.COMPLETED
    assert scenario.sitemap() == []


def test_a_waiver_ends_when_the_pipeline_no_longer_allows_it(scenario, editor):
    scenario.apply(limits={"title": {"max": 3}}, waivable=["too_long"])
    waive(editor, scenario.run(town(1)), code="too_long", field="title", reason="Fine.")
    scenario.apply(limits={"title": {"max": 3}})

    assert scenario.run(town(1)).failure.code == "too_long"


def test_a_waiver_is_for_the_value_that_its_record_describes(scenario, editor):
    scenario.apply(limits={"title": {"max": 3}}, waivable=["too_long"])
    job = repair(
        editor, scenario.run(town(1)), values={"title": "x" * 900}, rerun=None, reason="Sly."
    )

    with pytest.raises(Refusal, match="has changed since"):
        waive(editor, job, code="too_long", field="title", reason="Only just over.")
