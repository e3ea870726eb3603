from jobs.engine import dispatch, leases, presence
from jobs.engine.worker_loop import WorkerLoop
from jobs.models import Presence, State
from repair.actions.repair import repair
from tests.support.scenario import town, with_step


def test_the_scheduler_repeats_a_rerun_until_it_has_to_wait_for_a_slot(
    scenario, editor, monkeypatch
):
    def hints():
        sent = []
        monkeypatch.setattr(dispatch, "send", sent.extend)
        assert dispatch.wake_workers() == len(sent)
        return sent

    scenario.apply(steps=with_step("act_slowly"))
    stuck = scenario.run(town(1, region=""))
    scenario.add(town(2), town(3))
    leases.take("the one slot")
    repair(editor, stuck, values={"region": "Kent"}, reason="From the map.")
    assert hints() == []

    presence.announce(Presence.Kind.WORKER, "busy", slots=1)
    assert hints() == [(dispatch.RUN_JOB, (stuck.pk,))]

    WorkerLoop(may_be_slow=lambda: False).run_job(stuck.pk)
    assert (scenario.job(1).state, scenario.job(1).step, hints()) == (
        State.QUEUED,
        "act_slowly",
        [],
    )

    presence.announce(Presence.Kind.WORKER, "idle", slots=5)
    assert hints() == [(dispatch.RUN_DUE, ())] * 2
