"""A job that is handed over arrives, and stays."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from jobs.models import Decision, Job, State
from repair.actions.claim import claim
from repair.actions.hand_over import hand_over
from repair.actions.pause import pause
from repair.actions.release import release
from repair.actions.repair import repair
from repair.actions.review import review
from repair.actions.revise import revise
from repair.actions.set_contract import set_contract
from repair.queries.paging import slice_of
from repair.queries.queue import repair_list
from tests.support.batches import previewed
from tests.support.pages import parse, text_of
from tests.support.scenario import town


def titles(client, query):
    return sorted(link.text() for link in parse(client.get(f"/?{query}")).css(".row-link"))


def a_week_later(scenario):
    with time_machine.travel(timezone.now() + timedelta(days=7)):
        scenario.run()


def test_it_stays_theirs_until_they_give_it_up(scenario, editor, colleague, as_):
    job = hand_over(editor, scenario.conflict(), to="colleague", reason="I am off.")
    a_week_later(scenario)
    repair(colleague, claim(colleague, job), values={"title": "At work"}, reason="A try.")
    a_week_later(scenario)

    assert "You have it, handed over" in text_of(as_(colleague).get(f"/jobs/{job.pk}/"), ".claim")
    claim(colleague, release(colleague, job))
    a_week_later(scenario)
    assert scenario.job(2).claimed_by is None


def test_it_comes_back_to_them_from_a_gate(scenario, editor, colleague, reviewer, as_):
    scenario.apply(gates=["source"])
    job = hand_over(editor, scenario.run(town(1, region="")), to="colleague", reason="Yours.")
    repair(colleague, job, values={"region": "Kent"}, reason="Known.")
    scenario.run()
    assert scenario.job(1).state == State.AWAITING_REVIEW
    assert titles(as_(colleague), "tab=mine") == ["Town 1"]

    assert review(reviewer, job, Decision.CHANGES, note="Why?").claimed_by == colleague.user


@pytest.mark.parametrize("way", ["hand-over", "contract"])
def test_a_paused_job_arrives_under_mine_and_nowhere_else(scenario, editor, colleague, as_, way):
    scenario.run(town(1, region=""), town(2, region=""), town(3))
    failed = pause(editor, scenario.job(2), reason="Wait.")
    for job in (failed, revise(editor, scenario.job(3), reason="Reword.")):
        if way == "contract":
            set_contract(editor, job, {"owner": "colleague"}, reason="Yours.")
        else:
            hand_over(editor, job, to="colleague", reason="Yours.")
    client = as_(colleague)

    assert text_of(client.get("/"), ".tabs") == "Mine 2 Unassigned 1 All 1"
    assert text_of(client.get("/?q=town"), ".tabs") == "Mine 2 Unassigned 1 All 1"
    assert titles(client, "tab=mine") == titles(client, "tab=mine&q=town") == ["Town 2", "Town 3"]
    assert titles(client, "tab=all") == titles(client, "tab=unassigned") == ["Town 1"]
    assert titles(as_(editor), "tab=mine") == []
    assert client.get("/causes/?tab=mine").status_code == 200
    assert previewed(colleague, "resume", {"tab": "all"}).items.count() == 1


def test_a_launch_is_not_under_its_owners_mine(scenario, editor, as_):
    scenario.apply(contract={"owner": "editor"})
    scenario.add(town(1), hold=True)

    assert titles(as_(editor), "tab=mine") == []


@pytest.mark.parametrize("size", [1, 2, 4])
def test_paging_through_mine_meets_each_job_once(scenario, editor, colleague, size):
    scenario.run(*(town(n, region="") for n in range(9)))
    for n in range(9):
        if n % 3:
            pause(editor, scenario.job(n), reason="Wait.")
        hand_over(editor, scenario.job(n), to="colleague", reason="Yours.")
    Job.objects.filter(page__key__in=["0", "1", "2"]).update(priority=4)
    shown = repair_list(colleague)
    mine = shown.jobs.filter(shown.tabs["mine"][1]).jobs

    met = (found := slice_of(mine, shown.order, "", size)).rows
    while found.next:
        met += (found := slice_of(mine, shown.order, found.next, size)).rows
    assert (len(met), met) == (9, list(mine.order_by(*shown.order)))


def test_a_lead_hands_on_a_job_that_someone_else_has(scenario, editor, colleague, lead, as_):
    job = hand_over(editor, scenario.conflict(), to="colleague", reason="Yours.")
    page = parse(as_(lead).get(job.get_absolute_url()))

    assert [option.text() for option in page.css(".claim option")] == ["editor"]
    assert [menu.text() for menu in page.css(".claim summary")] == ["Hand over", "Take over"]
