import pytest

from jobs.errors import NotAllowed, Refusal
from jobs.models import Override, Scope, State
from jobs.planning.plan import Plan
from repair.actions.abandon import abandon
from repair.actions.base import Stale
from repair.actions.repair import repair
from tests.support.scenario import town
from tests.support.threads import at_once

LONG_REASON = "Two towns share the name. " * 10 + "So there."


def test_a_change_has_a_name_a_time_both_values_and_a_reason(scenario, editor):
    job = repair(editor, scenario.conflict(), values={"path": "surrey"}, reason=LONG_REASON)

    event = job.events.get(action="edited")
    assert (event.actor, event.user, event.reason) == ("editor", editor.user, LONG_REASON)
    assert event.changes == [{"field": "path", "old": "/ashford/", "new": "/surrey/"}]
    record = Override.history.get()
    assert (record.history_user, record.history_change_reason) == (editor.user, LONG_REASON)
    assert (job.state, job.run, job.failure) == (State.QUEUED, 2, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"reason": "  "}, "Give a reason"),
        ({"values": {"title": "Fine", "titel": "x"}}, "no field “titel”. Did you mean “title”?"),
        ({"values": {"_revision": "1"}}, "no field “_revision”"),
        ({"values": {"title": "Fine", "path": "/../x"}}, "starts with a dot"),
        ({"values": {"title": "a\x00"}}, "cannot be stored"),
        ({"values": {"body": "x" * 2_000_001}}, "longer than"),
        ({"values": {"region": "Surrey"}, "rerun": None}, "Nothing was changed"),
        ({"values": {"title": "New"}, "resets": ["title"]}, "not both"),
    ],
)
def test_a_refused_repair_changes_nothing(scenario, editor, arguments, message):
    job = scenario.conflict()
    with pytest.raises(Refusal) as refusal:
        repair(editor, job, **{"reason": "Fix."} | arguments)

    assert message in str(refusal.value)
    assert (scenario.job(2).state, scenario.job(2).version) == (job.state, job.version)
    assert not Override.objects.exists()


@pytest.mark.parametrize("role", ["viewer", "reviewer"])
def test_only_editors_and_above_may_repair(scenario, request, role):
    with pytest.raises(NotAllowed, match="needs the editor, lead or engineer role"):
        repair(request.getfixturevalue(role), scenario.conflict(), reason="Fix.")


def test_a_closed_job_cannot_be_changed(scenario, editor):
    with pytest.raises(Refusal, match="is completed"):
        repair(editor, scenario.run(town(1)), reason="Again.")


def test_a_pasted_address_of_the_site_becomes_a_path(scenario, editor):
    repair(editor, scenario.conflict(), values={"path": "https://atlas.example/x/"}, reason="Fix.")

    assert scenario.fields(2)["path"] == "/x/"


def test_a_fix_survives_a_whole_rerun_and_a_reimport_and_the_job_says_so(scenario, editor):
    job = scenario.run(town(1, "Deal", region=""))
    repair(editor, job, values={"region": "Kent"}, rerun=Scope.JOB, reason="Known.")
    scenario.run()
    job = scenario.run(town(1, "Deal", region="Essex"))

    assert "in Kent." in scenario.html("/deal/")
    plan = Plan.load(job)
    assert plan.overrides["region"].outdated_by(plan.beneath()["region"])


def test_resetting_an_override_is_a_change_of_its_own(scenario, editor):
    job = repair(editor, scenario.conflict(), values={"title": "Mine"}, rerun=None, reason="Try.")
    repair(editor, job, resets=["title"], rerun=None, reason="No.")

    assert scenario.fields(2)["title"] == scenario.job(2).page.title == "Ashford"
    assert job.events.latest("id").changes == [{"field": "title", "old": "Mine", "new": "Ashford"}]
    assert [r.history_type for r in Override.history.order_by("history_id")] == ["+", "-"]


def test_two_people_who_save_at_once_make_one_change_and_one_run(
    committed, scenario, editor, colleague
):
    job = scenario.conflict()

    def save(actor):
        return lambda: repair(actor, job, values={"path": actor.name}, reason="Fix.", version=1)

    results = at_once(save(editor), save(colleague))

    assert sorted(isinstance(result, Stale) for result in results) == [False, True]
    assert (job.events.filter(action="edited").count(), scenario.job(2).run) == (1, 2)


def test_abandoning_needs_a_reason_and_deletes_nothing(scenario, editor):
    job = scenario.conflict()
    with pytest.raises(Refusal, match="Give a reason"):
        abandon(editor, job, reason="")
    job = abandon(editor, job, reason="A copy.")

    assert (job.state, job.stage, job.attempts.count()) == (State.ABANDONED, "rejected", 4)
    assert job.events.latest("id").reason == "A copy."


def test_asking_for_a_derived_value_as_it_stands_keeps_it_so(scenario, editor):
    repair(
        editor, scenario.conflict(), values={"name": "Staines", "title": "Ashford"}, reason="Fix."
    )
    scenario.run()

    assert "<title>Ashford</title>" in scenario.html("/staines/")


def test_resetting_a_live_pages_path_says_truly_that_it_stays(scenario, editor):
    repair(editor, scenario.conflict(), values={"path": "/b/"}, reason="Fix.")
    scenario.run()
    job = repair(editor, scenario.run(town(2, "Ashford", "")), resets=["path"], reason="Reset.")

    assert job.events.get(action="edited").changes == [
        {"field": "path", "old": "/b/", "new": "/b/"}
    ]
