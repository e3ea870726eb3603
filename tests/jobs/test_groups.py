"""Jobs that a worker runs together end as they would have alone."""

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from jobs.accounts.actors import SYSTEM
from jobs.connectors.static import layout
from jobs.engine import group, leases
from jobs.engine.rescue import rescue_lost_jobs
from jobs.engine.worker_loop import WorkerLoop
from jobs.models import Action, Event, Job, Lease, Override, State, sets
from jobs.models.override import overrides_of
from repair.actions.abandon import abandon
from repair.actions.repair import repair
from tests.support import plugin
from tests.support.scenario import town, with_step

WHY = {"reason": "Because."}


def taken():
    return [job.page.key for job in leases.take_group("test", 10)]


@pytest.fixture
def meanwhile(scenario, monkeypatch):
    """Run three jobs, and do something once, while the second is in a quick step."""

    def meanwhile(act):
        acts = [act]
        monkeypatch.setitem(plugin.ACTS, "it", lambda context: acts and acts.pop()() and None)
        scenario.apply(steps=with_step("act_quickly"))
        scenario.run(town(1), town(2, act="it"), town(3))

    return meanwhile


def test_more_jobs_take_only_the_statements_that_are_their_own(scenario):
    def statements(keys):
        scenario.add(*map(town, keys))
        with CaptureQueriesContext(connection) as made:
            WorkerLoop().run_due(60)
        return len(made)

    statements([0])
    few, more = statements(range(1, 3)), statements(range(3, 9))

    assert (more - few) / 4 == 1  # The check of the lease under the file's lock.
    assert not Job.objects.open().exists()


def test_of_two_that_want_one_url_the_first_gets_it_and_the_other_has_one_attempt(scenario):
    loser = scenario.run(town(1, "Deal"), town(3), town(2, "Deal", "Fife"))

    assert (scenario.sitemap(), loser.code) == (["/deal/", "/town-3/"], "url_conflict")
    assert [each.outcome for each in loser.attempts.filter(step="assign_url")] == ["failed"]
    assert not (loser.page.revisions.exists())
    assert not (loser.page.reservations.exists())


def test_an_edit_of_one_that_has_had_its_turn_is_what_goes_live(scenario, meanwhile, editor):
    meanwhile(lambda: repair(editor, scenario.job(1), values={"name": "Deal"}, rerun=None, **WHY))

    assert scenario.sitemap() == ["/deal/", "/town-2/", "/town-3/"]


@pytest.mark.parametrize("key", [1, 3])
def test_one_that_is_abandoned_leaves_nothing_behind(scenario, meanwhile, editor, key):
    meanwhile(lambda: abandon(editor, scenario.job(key), **WHY))

    assert scenario.sitemap() == [f"/town-{n}/" for n in (1, 2, 3) if n != key]
    assert not (scenario.page(key).reservations.exists())
    assert not (Lease.objects.exists())


def test_one_that_loses_its_lease_records_nothing_and_runs_again(scenario, meanwhile):
    def lose():
        Lease.objects.filter(job=scenario.job(1)).update(expires_at=scenario.job(1).created_at)
        rescue_lost_jobs()

    meanwhile(lose)
    assert (len(scenario.sitemap()), scenario.codes(1)) == (3, [])
    assert scenario.steps_run(1) == scenario.steps_run(3)


def test_a_rescue_in_mid_write_spends_no_retry_and_writes_each_page_once(scenario, monkeypatch):
    render, rescued = layout.page_html, []

    def be_rescued(source, page, marker, site):
        if page.path == "/town-2/" and not (marker.startswith("0 0") or rescued):
            scenario.expire_leases()
            rescued.append(rescue_lost_jobs())
        return render(source, page, marker, site)

    monkeypatch.setattr(layout, "page_html", be_rescued)
    scenario.run(town(1), town(2), town(3))

    assert (rescued, len(scenario.sitemap()), scenario.breaches()) == ([3], 3, [])
    assert set(Job.objects.values_list("state", "retries")) == {(State.COMPLETED, 0)}
    assert Event.objects.filter(action=Action.PUBLISHED).count() == 3


def test_those_whose_turn_is_late_are_given_back(scenario, monkeypatch):
    monkeypatch.setattr(group, "PATIENCE_SECONDS", -1)
    scenario.add(town(1), town(2))
    group.Group(leases.take_group("test", 2), WorkerLoop()).run()

    assert (set(Job.objects.values_list("state", flat=True)), taken()) == ({"queued"}, ["1", "2"])


@pytest.mark.parametrize(
    "changes",
    [
        {"steps": with_step("act")},
        {"links": {"related": 2, "by": "region"}},
        {"dependency": {"atlas": {"per_minute": 60}}},
    ],
)
def test_a_job_that_could_hold_up_others_or_link_to_them_goes_alone(scenario, changes):
    scenario.apply(**changes)
    scenario.add(town(1), town(2))

    assert taken() == ["1"]


def test_a_persons_rerun_goes_alone_and_first(scenario, editor):
    stuck = scenario.run(town(0, region=""))
    scenario.add(town(1), town(2))
    repair(editor, stuck, **WHY)

    assert (taken(), taken()) == (["0"], ["1", "2"])


def test_no_query_misses_a_waiting_write_and_a_savepoint_takes_back_only_its_own(db):
    def log(reason):
        Event.log(Action.HELD, SYSTEM, reason=reason)

    with sets.together():
        log("First")
        assert Event.objects.count() == 1
        log("Second")
        with transaction.atomic():
            log("Taken back")
            transaction.set_rollback(True)
        log("Third")

    assert [each.reason for each in Event.objects.order_by("id")] == ["First", "Second", "Third"]


def test_what_was_read_for_a_set_is_read_again_after_a_write(scenario, editor):
    job = repair(editor, scenario.run(town(1, region="")), values={"region": "Kent"}, **WHY)
    with sets.together([job.page_id]):
        assert [each.value for each in overrides_of(job.page_id)] == ["Kent"]
        Override.objects.update(value="Fife")
        assert [each.value for each in overrides_of(job.page_id)] == ["Fife"]
