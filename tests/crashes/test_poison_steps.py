from jobs.models import State
from tests.crashes.conftest import QUICK_RETRIES, executions
from tests.support.pages import text_of
from tests.support.scenario import town, with_step
from tests.support.waiting import PATIENCE, until

FATES = {
    "die": ("worker_lost", State.NEEDS_MANUAL_REPAIR),
    "exit": ("unknown_error", State.NEEDS_MANUAL_REPAIR),
    "return NUL": ("unstorable_output", State.FAILED_PERMANENT),
    "return NaN": ("unstorable_output", State.FAILED_PERMANENT),
    "return 50 MB": ("unstorable_output", State.FAILED_PERMANENT),
    "raise NUL": ("unknown_error", State.NEEDS_MANUAL_REPAIR),
    "raise 50 MB": ("invalid_field", State.NEEDS_MANUAL_REPAIR),
}
HANGS = {
    "hang": ("timeout", State.FAILED_TRANSIENT),
    "hang stubbornly": ("worker_lost", State.NEEDS_MANUAL_REPAIR),
    "hang in C": ("worker_lost", State.NEEDS_MANUAL_REPAIR),
}


def test_a_poison_step_reaches_the_repair_queue_while_other_jobs_go_on(
    scenario, mendery, as_, viewer
):
    scenario.apply(steps=with_step("act"), retry=QUICK_RETRIES)
    no_retries = {"retries": 0, "codes": {"worker_lost": {"retries": 0}}}
    scenario.apply(
        "hangs", steps=with_step("act"), step={"act": {"time_limit": 1}}, retry=no_retries
    )
    scenario.add(*(town(act, act=act) for act in HANGS), pipeline="hangs")
    scenario.add(*(town(act, act=act) for act in FATES), town("healthy"))
    mendery.up(slots=2)
    mendery.settle(2 * PATIENCE)

    for act, fate in (FATES | HANGS).items():
        job = scenario.job(act)
        assert (job.failure.step, job.failure.code, job.state) == ("act", *fate), act
        assert text_of(as_(viewer).get(job.get_absolute_url()), "#headline"), act
    assert scenario.codes("die") == ["worker_lost"] * 3

    # No process was left hanging: both slots can be filled again.
    scenario.add(town("first", act="wait"), town("second", act="wait"))
    until(lambda: {"first", "second"} <= set(executions(scenario)), "both slots")
    assert scenario.job("healthy").state == State.COMPLETED


def test_a_crash_in_a_quick_step_is_traced_to_that_step(scenario, mendery):
    scenario.apply(steps=with_step("act_quickly"), retry=QUICK_RETRIES)
    scenario.add(town(1, act="die"))
    mendery.up()
    mendery.settle()

    job = scenario.job(1)
    assert (job.state, job.failure.step) == (State.NEEDS_MANUAL_REPAIR, "act_quickly")
