from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.models import Job, Priority
from repair.actions.pause import pause
from repair.actions.set_contract import set_contract
from tests.support.pages import text_of
from tests.support.scenario import town


@pytest.mark.parametrize(
    ("pipeline", "row", "priority"),
    [
        ({}, {}, Priority.NORMAL),
        ({}, {"kind": "broken_page", "demand": "5000"}, Priority.URGENT),
        ({}, {"kind": "broken_page", "demand": "5"}, Priority.NORMAL),
        ({}, {"kind": "indexing_fault"}, Priority.HIGH),
        ({"risk": "high"}, {"kind": "stale_claim"}, Priority.URGENT),
        ({}, {"demand": "1000"}, Priority.HIGH),
        ({"high_demand": 2000}, {"demand": "1000"}, Priority.NORMAL),
        ({}, {"due": "2020-01-01"}, Priority.HIGH),
        ({}, {"kind": "speculative", "demand": "5000"}, Priority.LOW),
        ({"priority": "high"}, {"kind": "cosmetic"}, Priority.LOW),
        ({"priority": "urgent"}, {"demand": "5000"}, Priority.URGENT),
    ],
)
def test_the_standard_rules(scenario, pipeline, row, priority):
    scenario.apply(**pipeline)
    scenario.add(town(1, **row))

    assert scenario.job(1).priority == priority


def test_an_important_live_page_that_breaks_rises_and_the_job_says_why(scenario, as_, viewer):
    scenario.run(town(1, demand="5000"))
    job = scenario.run(town(1, demand="5000", region=""))

    assert "Urgent priority (An important page is broken.)" in text_of(
        as_(viewer).get(job.get_absolute_url())
    )


def test_the_page_that_completes_a_cluster_rises(scenario):
    stuck = [town(2, cluster="Coast", region=""), town(3, cluster="Coast", region="")]
    assert scenario.run(town(1, cluster="Coast"), *stuck).priority == Priority.NORMAL

    scenario.run(town(2, cluster="Coast"))
    Job.objects.exclude(priority_at=None).update(priority_at=timezone.now())
    scenario.run()
    assert (scenario.job(3).priority, scenario.job(3).priority_reason) == (
        3,
        "It completes its cluster.",
    )


def test_a_pipelines_own_rules_come_first_and_reach_its_open_jobs(scenario):
    scenario.run(town(1, region="", demand="5000"))
    rule = {"code": "missing_field", "priority": "low", "reason": "The data team fills these."}
    scenario.apply(priority_rules=[rule])
    scenario.run()

    assert (scenario.job(1).priority, scenario.job(1).priority_reason) == (
        Priority.LOW,
        rule["reason"],
    )
    changes = scenario.job(1).events.get(action="reprioritised").changes
    assert changes == [{"field": "priority", "old": "high", "new": "low"}]


def test_a_persons_choice_beats_the_rules(scenario, editor):
    scenario.add(town(1, kind="cosmetic"))

    assert (
        set_contract(editor, scenario.job(1), {"priority": "urgent"}, reason="The boss.").priority
        == 4
    )


def test_nothing_starves(scenario, editor, monkeypatch):
    scenario.add(town(1, kind="speculative"))
    pause(editor, scenario.job(1), reason="Some day.")
    start, priorities = timezone.now(), []
    for days in (6, 7, 14, 21, 70):
        monkeypatch.setattr(timezone, "now", lambda days=days: start + timedelta(days=days))
        scenario.run()
        priorities.append(scenario.job(1).priority)

    assert priorities == [1, 2, 3, 4, 4]
    assert scenario.job(1).priority_reason == "It is speculative. It has waited 70 days."
