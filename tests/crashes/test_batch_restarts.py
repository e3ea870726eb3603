from jobs.models import Event, Job, State
from tests.support.batches import counts, fresh, started
from tests.support.scenario import town
from tests.support.waiting import until


def test_a_batch_survives_its_scheduler_being_killed(scenario, mendery, editor):
    scenario.run(*(town(key, region="") for key in range(12)))
    batch = started(editor, "edit", field="region", value="Kent")
    edits = Event.objects.filter(action="edited")

    scheduler = mendery.spawn("scheduler")
    until(edits.exists, "the batch to begin")
    scheduler.kill()
    assert edits.count() <= 5
    mendery.up()
    until(lambda: fresh(batch).state == "finished", "the batch to finish")

    assert (counts(batch), edits.count()) == ({"succeeded": 12}, 12)
    assert set(Job.objects.values_list("state", "run")) == {(State.COMPLETED, 2)}
