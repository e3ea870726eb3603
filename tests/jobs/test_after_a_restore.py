"""The database has gone back in time, and the sites have not."""

import shutil
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from jobs.engine import holds
from jobs.engine.worker_loop import WorkerLoop
from jobs.models import Dependency, Job, SiteStatus, State, Visibility
from jobs.publishing.restored import compare_sites
from jobs.sdk import registry
from repair.actions.hide import unlist, withdraw
from repair.actions.hold import hold
from repair.actions.repair import repair
from repair.actions.revise import revise
from tests.support.batches import counts, previewed, started
from tests.support.lost_work import lost_in_a_restore
from tests.support.scenario import AS_GIVEN, png, town, with_step


def stuck():
    return dict(Job.objects.exclude(stuck_at=None).values_list("page__key", "code"))


def test_nothing_is_written_until_the_site_is_compared_and_then_nothing_newer_is_undone(
    scenario, editor
):
    scenario.run(town(1), town(2), town(3))
    scenario.add(town(4))
    with lost_in_a_restore():
        scenario.run(town(2, region="Fife"))
        withdraw(editor, scenario.job(3), reason="Libel.")
        scenario.run()

    assert not WorkerLoop().run_job()
    scenario.run()
    assert (holds.held(), scenario.job(4).state) == ([], State.COMPLETED)
    assert stuck() == {"2": "changed_since_backup", "3": "changed_since_backup"}
    assert ("Fife" in scenario.html("/town-2/"), scenario.page(3).visibility) == (
        True,
        Visibility.WITHDRAWN,
    )
    assert (scenario.sitemap(), scenario.breaches()) == (["/town-1/", "/town-2/", "/town-4/"], [])

    scenario.run(town(3, region="Essex"))
    assert not (scenario.folder / "town-3/index.html").exists()
    repair(editor, scenario.job(2), reason="Ours is right.")
    scenario.run()
    assert ("Kent" in scenario.html("/town-2/"), scenario.job(2).state) == (True, State.COMPLETED)


def test_a_folder_that_was_lost_too_is_written_again(scenario):
    scenario.run(town(1), town(2))
    before = scenario.html("/town-1/")
    with lost_in_a_restore():
        shutil.rmtree(scenario.folder)
        (scenario.folder / "lost+found").mkdir(parents=True)
    scenario.run()

    assert (scenario.html("/town-1/"), stuck()) == (before, {})
    assert (scenario.sitemap(), scenario.breaches()) == (["/town-1/", "/town-2/"], [])


def test_no_key_is_sent_twice_even_if_one_backup_is_restored_twice(scenario, cms, editor):
    scenario.use_webhook(cms)
    scenario.run(town(1))
    for number, region in enumerate(["Fife", "Essex", "Devon"]):
        with time_machine.travel(timezone.now() + timedelta(minutes=number)), lost_in_a_restore():
            scenario.run()
            if scenario.job(1).in_repair:
                repair(editor, scenario.job(1), values={"region": region}, reason="Again.")
            scenario.run(town(1, region=region))
            assert region in cms.live("1")["html"]

    keys = [headers["Idempotency-Key"] for headers, _ in cms.publish_requests]
    assert len(set(keys)) == len(keys) == 4


def test_a_revision_that_was_waiting_gets_a_new_number_and_one_that_arrived_is_not_sent_again(
    scenario, cms
):
    scenario.use_webhook(cms)
    cms.faults += ["lose reply", (503,), (503,)]
    scenario.apply(retry={"codes": {"connection_lost": {"retries": 0}}})
    scenario.run(town(1), town(2))
    with lost_in_a_restore():
        cms.faults.clear()
        cms.requests.clear()
    scenario.run_out_the_retries()

    [(_, sent)] = cms.publish_requests
    assert (scenario.page(1).live_revision, sent["data"]["key"]) == (1, "2")
    assert sent["data"]["revision"] == scenario.page(2).revision_floor + 1


def test_a_site_stays_on_hold_while_it_is_down_or_cannot_tell(scenario, cms):
    scenario.use_webhook(cms)
    scenario.run(town(1))
    with lost_in_a_restore():
        cms.outage, cms.tells_status = (503,), False
    scenario.run()
    assert "cannot compare it with the site yet" in Dependency.objects.get().hold_reason

    cms.outage = None
    SiteStatus.objects.update(compare_at=timezone.now())
    scenario.run()
    assert "cannot say what it has" in Dependency.objects.get().hold_reason
    assert (holds.held(), compare_sites()) == (["atlas"], 0)


def test_an_engineers_own_hold_outlasts_the_comparison(scenario, engineer):
    scenario.run(town(1))
    hold(engineer, Dependency.objects.get(), reason="Freeze.")
    with lost_in_a_restore():
        pass
    scenario.run()

    assert Dependency.objects.get().hold_reason == "Freeze."


def test_a_step_that_is_unsafe_to_repeat_asks_a_person_first(scenario, editor, monkeypatch):
    scenario.apply(steps=with_step("unsafe"))
    scenario.add(town(1))
    with lost_in_a_restore():
        scenario.run()
    while compare_sites():
        pass
    with monkeypatch.context() as patch:  # An attempt in which it never ran settles nothing.
        patch.delitem(registry.STEPS, "unsafe")
        scenario.forget_pipelines()
        scenario.run()
    assert stuck() == {"1": "step_missing"}
    scenario.forget_pipelines()
    repair(editor, scenario.job(1), reason="Installed.")
    scenario.run(town(2))
    assert stuck() == {"1": "outcome_unknown"}

    repair(editor, scenario.job(1), reason="Looked.")
    scenario.run()
    assert stuck() == {}


@pytest.mark.parametrize("kind", ["static", "webhook"])
def test_a_page_that_was_only_queued_goes_on_unless_the_site_has_gone_further(scenario, cms, kind):
    if kind == "webhook":
        scenario.use_webhook(cms)
    scenario.add(town(1), town(2))
    with lost_in_a_restore():
        scenario.run()
        scenario.run(town(2, region="Fife"))
    scenario.run()

    assert (scenario.job(1).state, stuck()) == (State.COMPLETED, {"2": "changed_since_backup"})
    assert "Fife" in (scenario.html("/town-2/") if kind == "static" else cms.live("2")["html"])


def test_pages_that_moved_or_were_unlisted_leave_the_sitemap_and_can_be_mended_together(
    scenario, editor
):
    scenario.run(town(1), town(2), town(3))
    with lost_in_a_restore():
        moving = revise(editor, scenario.job(1), reason="Move.")
        repair(editor, moving, values={"path": "/moved/"}, reason="Move.")
        unlist(editor, scenario.job(2), reason="Thin.")
        scenario.run()
    scenario.run()
    assert "has it at /moved/" in scenario.job(1).failure.message
    assert scenario.sitemap() == ["/town-3/"]

    assert counts(previewed(editor, "rerun")) == {"skipped": 2}
    started(editor, "rerun", {"filter": {"code": "changed_since_backup"}})
    scenario.run()
    assert (stuck(), scenario.sitemap()) == ({}, ["/town-1/", "/town-2/", "/town-3/"])
    assert 'url=https://atlas.example/town-1/"' in scenario.html("/moved/")


def test_a_lost_image_is_put_back(scenario):
    scenario.apply(key=None, **AS_GIVEN)
    scenario.add_files({"a.md": "---\ntitle: A\n---\n![Dot](dot.png)", "dot.png": png()})
    scenario.run()
    [image] = scenario.folder.glob("uploads/*")
    with lost_in_a_restore():
        image.unlink()
    scenario.run()

    assert (image.read_bytes(), stuck()) == (png(), {})


def test_a_job_that_is_running_when_its_page_is_compared_publishes_nothing(scenario, script):
    scenario.apply(steps=with_step("scripted"))
    scenario.run(town(1))
    with lost_in_a_restore():
        scenario.run(town(1, region="Fife"))
    script.append(lambda context: compare_sites() and None)
    scenario.run(town(1, "Town One"))

    assert (stuck(), script) == ({"1": "changed_since_backup"}, [])
    assert ("Fife" in scenario.html("/town-1/"), scenario.breaches()) == (True, [])


def test_a_page_that_is_rendered_during_the_hold_is_still_compared(scenario):
    scenario.run(town(1))
    with lost_in_a_restore():
        scenario.run(town(1, region="Fife"))
    scenario.add(town(1, region="Essex"))
    WorkerLoop().run_job()
    assert (scenario.job(1).step, scenario.job(1).waiting_on) == ("publish", "atlas")
    scenario.run()

    assert (stuck(), "Fife" in scenario.html("/town-1/")) == ({"1": "changed_since_backup"}, True)
