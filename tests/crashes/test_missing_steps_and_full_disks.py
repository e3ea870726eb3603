"""A step, a pipeline or the room on a disk disappears while jobs need it."""

from jobs.models import Pipeline, State
from jobs.sdk import StepError
from repair.actions.remove_pipeline import remove_pipeline
from repair.actions.repair import repair
from tests.conftest import PASSWORD
from tests.support.pages import signed_in, text_of
from tests.support.scenario import STATIC, town, with_step


def test_a_step_that_is_uninstalled_and_then_taken_out(scenario, mendery, script, editor):
    scenario.apply(steps=with_step("scripted"))
    script.append(StepError("invalid_field", "The step's own words."))
    stuck = scenario.run(town(1))
    scenario.add(town(2))
    mendery.env["MENDERY_PLUGINS"] = ""
    mendery.up()
    mendery.settle()
    console = signed_in(mendery.web(), "editor", PASSWORD)

    def page(job):
        return text_of(console.get(job.get_absolute_url()))

    assert scenario.job(2).state == State.FAILED_PERMANENT
    assert "The step “scripted” is no longer installed." in page(scenario.job(2))
    assert "Steps are not installed: scripted" in mendery.command("doctor").stdout

    scenario.apply()
    assert "The step's own words." in page(stuck)
    assert "Scripted (removed) failed" in page(stuck)
    repair(editor, stuck, reason="The step has gone.")
    mendery.settle()
    assert scenario.job(1).state == State.COMPLETED


def test_a_pipeline_that_is_removed_and_brought_back(scenario, mendery, cms, as_, engineer):
    scenario.add(town(1))
    remove_pipeline(engineer, Pipeline.objects.get(), reason="Retired.")
    mendery.up()
    mendery.settle()

    job = scenario.job(1)
    assert (job.state, job.failure.code, cms.writes) == (
        State.FAILED_PERMANENT,
        "pipeline_removed",
        {},
    )
    assert "Towns was removed" in text_of(as_(engineer).get(job.get_absolute_url()))

    scenario.apply()
    repair(engineer, job, reason="It is back.")
    mendery.settle()
    assert scenario.job(1).state == State.COMPLETED


def test_a_full_disk_is_a_failure_and_leaves_no_partial_page(scenario, mendery, editor):
    scenario.site = STATIC
    scenario.apply(retry={"retries": 0})
    scenario.run(town(1, "Deal"))
    before = scenario.html("/deal/")
    full = mendery.home / "disk-is-full"  # The test plugin then fails every flush with ENOSPC.
    full.touch()
    scenario.add(town(1, "Deal", "Essex"), town(2, "Dover"))
    mendery.up()
    mendery.settle()

    assert [(scenario.job(n).state, *scenario.codes(n)) for n in (1, 2)] == [
        ("failed_transient", "disk_full")
    ] * 2
    assert [path.parent.name for path in scenario.folder.glob("*/*")] == ["deal"]
    assert (scenario.html("/deal/"), scenario.sitemap()) == (before, ["/deal/"])

    full.unlink()
    repair(editor, scenario.job(2), reason="There is room again.")
    mendery.settle()
    assert (scenario.sitemap(), scenario.breaches()) == (["/deal/", "/dover/"], [])
