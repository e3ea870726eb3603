import signal

import pytest
from django.db import transaction

from jobs.models import Page, State, WriteIntent
from tests.crashes.conftest import LEASE_SECONDS, executions
from tests.support.scenario import town, with_step
from tests.support.waiting import PATIENCE, until


def freeze(worker):
    # Holding SQLite's one write lock meanwhile makes sure that the worker does not freeze with it.
    with transaction.atomic():
        worker.signal_all(signal.SIGSTOP)


@pytest.mark.parametrize("site_ignores_old_revisions", [True, False])
def test_a_thawed_workers_result_is_refused_and_the_newer_revision_stays_live(
    scenario, mendery, cms, site_ignores_old_revisions
):
    cms.naive = not site_ignores_old_revisions
    hold = cms.hold(after_write=False)
    scenario.add(town(1, "Deal", "Old"))
    frozen = mendery.worker()
    assert hold.reached.wait(PATIENCE)
    freeze(frozen)

    scenario.add(town(1, "Deal", "New"))
    mendery.up()
    mendery.settle()
    attempts = list(scenario.job(1).attempts.order_by("id").values())
    assert (scenario.job(1).state, scenario.codes(1)) == (State.COMPLETED, ["worker_lost"])

    hold.let_go.set()
    until(lambda: site_ignores_old_revisions or "Old" in cms.live("1")["html"], "the late write")
    frozen.signal_all(signal.SIGCONT)
    frozen.says("was taken from this worker")
    until(lambda: scenario.job(1).events.filter(action="reconciled").count() == 2, "the recheck")
    until(lambda: not WriteIntent.objects.exists(), "the recheck to end")

    assert "in New." in cms.live("1")["html"]
    assert Page.objects.get().live_revision == cms.live("1")["revision"]
    assert list(scenario.job(1).attempts.order_by("id").values()) == attempts


def test_a_step_that_lasts_three_leases_runs_once(scenario, mendery):
    scenario.apply(
        steps=with_step("act"), step={"act": {"options": {"seconds": 3 * LEASE_SECONDS}}}
    )
    scenario.add(town(1, act="sleep"))
    mendery.up(slots=2)
    mendery.settle()

    assert (scenario.job(1).state, scenario.codes(1), executions(scenario)) == (
        State.COMPLETED,
        [],
        ["1"],
    )
