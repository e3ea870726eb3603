import tomllib

import pytest

from jobs.models import Scope, State
from jobs.pipelines.schema import STANDARD_STEPS
from jobs.planning import fingerprints
from jobs.planning.plan import Plan
from jobs.sdk import StepError
from repair.actions.abandon import abandon
from repair.actions.pick_up import pick_up
from repair.actions.repair import repair
from repair.actions.resume import resume
from tests.support.scenario import TOWNS, town, with_step

TO_THE_END = ["link", "preflight", "publish", "sitemap", "verify"]


@pytest.mark.parametrize(
    ("values", "scope", "steps"),
    [
        ({"path": "/new/"}, Scope.ONWARD, ["assign_url", *TO_THE_END]),
        ({"path": "/new/", "title": "New"}, Scope.ONWARD, ["validate", "assign_url", *TO_THE_END]),
        ({"name": "Staines"}, Scope.ONWARD, list(STANDARD_STEPS)),
        ({"path": "/new/"}, Scope.STEP, ["assign_url"]),
        ({"path": "/new/", "title": "New"}, Scope.STEP, ["validate", "assign_url"]),
        ({"path": "/new/"}, Scope.JOB, list(STANDARD_STEPS)),
    ],
)
def test_a_run_executes_the_steps_that_its_plan_names(scenario, editor, values, scope, steps):
    job = repair(editor, scenario.conflict(), values=values, rerun=None, reason="Fix.")
    planned = [step.name for step in Plan.load(job).rerun(scope)]
    repair(editor, job, rerun=scope, reason="Go.")
    scenario.run()

    assert planned == scenario.steps_run(2, run=2) == steps


def test_one_step_pauses_and_resuming_goes_on_from_there(scenario, editor):
    repair(editor, scenario.conflict(), values={"path": "/new/"}, rerun=Scope.STEP, reason="Fix.")
    scenario.run()
    job = scenario.job(2)
    assert (job.state, job.step, job.page.visibility) == (State.PAUSED, "link", "draft")

    resume(editor, job, reason="Looks right.")
    scenario.run()
    assert scenario.steps_run(2, run=3) == TO_THE_END


def test_one_step_completes_the_job_if_it_was_the_last(scenario, editor, script):
    scenario.apply(steps=[*STANDARD_STEPS, "scripted"])
    script.append(StepError("invalid_field", "No."))
    repair(editor, scenario.run(town(1)), rerun=Scope.STEP, reason="Again.")
    scenario.run()

    assert scenario.job(1).state == State.COMPLETED
    assert scenario.steps_run(1, run=2) == ["preflight", "verify", "scripted"]


def test_an_edit_after_preflight_goes_back_through_the_checks(scenario, editor, script):
    scenario.apply(steps=with_step("scripted", before="publish"), limits={"title": {"max": 10}})
    script.append(StepError("invalid_field", "No."))
    repair(editor, scenario.run(town(1)), values={"title": "Far too long a title"}, reason="Edit.")
    scenario.run()

    assert (scenario.job(1).failure.step, scenario.job(1).page.visibility) == ("validate", "draft")


def test_a_change_that_no_step_reads_writes_nothing_to_the_site(scenario):
    before = scenario.run(town(1, note="a")).page
    job = scenario.run(town(1, note="b"))

    assert scenario.steps_run(1) == ["preflight", "verify"]
    assert (job.page.live_revision, job.page.modified_at) == (1, before.modified_at)


def test_a_new_template_is_used_by_the_next_run(scenario, editor):
    job = scenario.conflict()
    templates = tomllib.loads(TOWNS)["templates"] | {"path": "/{{ region | slug }}/{{ id }}/"}
    scenario.apply(templates=templates)
    repair(editor, job, reason="The template is fixed.")
    scenario.run()

    assert scenario.job(2).page.path == "/surrey/2/"
    assert scenario.steps_run(2, run=2) == ["assign_url", *TO_THE_END]
    versions = scenario.job(2).attempts.order_by("id").values_list("pipeline_version__number")
    assert [number for (number,) in versions] == [1] * 4 + [2] * 6


def test_the_outputs_of_an_abandoned_job_are_not_inherited(scenario, editor):
    dropped = abandon(editor, scenario.run(town(1, region="", note="a")), reason="No.")
    scenario.add(town(1, region="", note="b"))
    repair(editor, pick_up(editor, dropped, reason="After all."), reason="Go on.")
    scenario.run()

    assert scenario.steps_run(1) == ["draft", "validate"]


def test_a_new_fingerprint_format_reruns_nothing(scenario, editor, monkeypatch):
    job = scenario.conflict()
    monkeypatch.setitem(fingerprints.FORMATS, "2", lambda value: str(hash(str(value))))
    monkeypatch.setattr(fingerprints, "CURRENT", "2")
    repair(editor, job, values={"path": "/new/"}, reason="Fix.")
    scenario.run()

    assert scenario.steps_run(2, run=2) == ["assign_url", *TO_THE_END]


def test_a_step_sees_only_what_it_declared(scenario, script):
    scenario.apply(steps=with_step("scripted"))
    script.append(lambda context: {"extra": sorted(context.fields)})
    scenario.run(town(1))

    assert scenario.fields(1)["extra"] == ["name"]
