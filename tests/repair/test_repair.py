import pytest

from jobs.engine.plan import Plan
from jobs.errors import NotAllowed, Refusal
from jobs.models import Override, Scope, State
from repair.actions.abandon import abandon
from repair.actions.base import Stale
from repair.actions.repair import repair
from tests.support.threads import at_once
from tests.support.world import town

LONG_REASON = "Two towns share the name. " * 10 + "So there."


def test_a_change_has_a_name_a_time_both_values_and_a_reason(world, editor):
    job = repair(editor, world.conflict(), values={"path": "surrey"}, reason=LONG_REASON)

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
def test_a_refused_repair_changes_nothing(world, editor, arguments, message):
    job = world.conflict()
    with pytest.raises(Refusal) as refusal:
        repair(editor, job, **{"reason": "Fix."} | arguments)

    assert message in str(refusal.value)
    assert (world.job(2).state, world.job(2).version) == (job.state, job.version)
    assert not Override.objects.exists()


@pytest.mark.parametrize("role", ["viewer", "reviewer"])
def test_only_editors_and_above_may_repair(world, request, role):
    with pytest.raises(NotAllowed, match="needs the editor, lead or engineer role"):
        repair(request.getfixturevalue(role), world.conflict(), reason="Fix.")


def test_a_closed_job_cannot_be_changed(world, editor):
    with pytest.raises(Refusal, match="is completed"):
        repair(editor, world.run(town(1)), reason="Again.")


def test_a_pasted_address_of_the_site_becomes_a_path(world, editor):
    repair(editor, world.conflict(), values={"path": "https://atlas.example/x/"}, reason="Fix.")

    assert world.fields(2)["path"] == "/x/"


def test_a_fix_survives_a_whole_rerun_and_a_reimport_and_the_job_says_so(world, editor):
    job = world.run(town(1, "Deal", region=""))
    repair(editor, job, values={"region": "Kent"}, rerun=Scope.JOB, reason="Known.")
    world.run()
    job = world.run(town(1, "Deal", region="Essex"))

    assert "in Kent." in world.html("/deal/")
    plan = Plan.load(job)
    assert plan.overrides["region"].outdated_by(plan.beneath()["region"])


def test_resetting_an_override_is_a_change_of_its_own(world, editor):
    job = repair(editor, world.conflict(), values={"title": "Mine"}, rerun=None, reason="Try.")
    repair(editor, job, resets=["title"], rerun=None, reason="No.")

    assert world.fields(2)["title"] == world.job(2).page.title == "Ashford"
    assert job.events.latest("id").changes == [{"field": "title", "old": "Mine", "new": "Ashford"}]
    assert [r.history_type for r in Override.history.order_by("history_id")] == ["+", "-"]


def test_two_people_who_save_at_once_make_one_change_and_one_run(
    committed, world, editor, colleague
):
    job = world.conflict()

    def save(actor):
        return lambda: repair(actor, job, values={"path": actor.name}, reason="Fix.", version=1)

    results = at_once(save(editor), save(colleague))

    assert sorted(isinstance(result, Stale) for result in results) == [False, True]
    assert (job.events.filter(action="edited").count(), world.job(2).run) == (1, 2)


def test_abandoning_needs_a_reason_and_deletes_nothing(world, editor):
    job = world.conflict()
    with pytest.raises(Refusal, match="Give a reason"):
        abandon(editor, job, reason="")
    job = abandon(editor, job, reason="A copy.")

    assert (job.state, job.stage, job.attempts.count()) == (State.ABANDONED, "rejected", 4)
    assert job.events.latest("id").reason == "A copy."


def test_asking_for_a_derived_value_as_it_stands_keeps_it_so(world, editor):
    repair(editor, world.conflict(), values={"name": "Staines", "title": "Ashford"}, reason="Fix.")
    world.run()

    assert "<title>Ashford</title>" in world.html("/staines/")


def test_resetting_a_live_pages_path_says_truly_that_it_stays(world, editor):
    repair(editor, world.conflict(), values={"path": "/b/"}, reason="Fix.")
    world.run()
    job = repair(editor, world.run(town(2, "Ashford", "")), resets=["path"], reason="Reset.")

    assert job.events.get(action="edited").changes == [
        {"field": "path", "old": "/b/", "new": "/b/"}
    ]
