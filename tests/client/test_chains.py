"""Workflows of every shape, on a real worker. What counts is which tasks ran, and with what."""

import json

import pytest

from jobs.errors import Refusal
from jobs.models import Job, Rerun, State
from jobs.planning.plan import Plan
from repair.exports.as_json import job_detail
from repair.presenters.status import strip_of
from tests.support.waiting import until

KEY = "key-that-is-secret"


def strip(job):
    return [(each.label, each.mark) for each in strip_of(Plan.load(job))]


def item(price, sku="A1", tags=("new",)):
    return {"sku": sku, "offer": {"price": price, "tags": list(tags)}, "cost": "cost-of-it"}


def names(calls):
    return sorted(call[0] for call in calls)


def test_corrected_arguments_reach_their_task_in_every_scope(shop):
    shop.worker()
    shop.breaks("web")
    price = f"price.s(api_key='{KEY}').set(headers={{'tenant': 7}}).on_error(errback.s())"
    shop.send(f"load.s('', price=-1) | {price} | show.s()")
    [job] = shop.jobs()
    assert (job.failure.message, job.failure.fields) == ("It needs a SKU.", ["sku"])

    job = shop.rerun(job, "step", sku="A1")
    assert shop.calls() == [["load", "A1", -1]]
    assert job.state == State.PAUSED
    until(lambda: strip(job) == [("Load", "done"), ("Price", "to come"), ("Show", "to come")])

    job = shop.rerun(job, item_offer_tags="new\nred")
    red = ["new", "red"]
    assert shop.calls() == [["price", item(-1, tags=red), KEY, 7], ["errback", "NeedsRepair"]]
    assert job.failure.message == "A price must be above zero. Asked with [hidden]."
    assert job.failure.fields == ["item_offer_price"]
    chain = Plan.load(job).chain
    assert (chain.hidden, chain.read_only) == (["Item › Cost", "Api key"], ["item_sku"])
    stored = json.dumps([job_detail(job), Plan.load(job).source], default=str)
    assert KEY not in stored
    assert "cost-of-it" not in stored
    with pytest.raises(Refusal):
        shop.ask(job, item_sku="B2")

    job = shop.rerun(job, item_offer_price="2.5")
    assert shop.calls() == [["price", item(2.5, tags=red), KEY, 7], ["show", 2.5, "web"]]
    assert (job.state, job.failure.code) == (State.FAILED_PERMANENT, "task_error")
    assert "KeyError: 'choices'" in job.failure.message

    job = shop.rerun(job, "job", where="app")
    assert shop.calls() == [
        ["load", "A1", 2.5],
        ["price", item(2.5, tags=red), KEY, 7],
        ["show", 2.5, "app"],
    ]
    assert (job.state, Job.objects.count(), shop.scenario.breaches()) == (State.COMPLETED, 1, [])


def test_a_correction_reaches_the_copies_that_other_tasks_were_given(shop):
    shop.worker()
    chain = "load.si('A1', -5) | check.si('A1', -5) | load.si('A1', price=-5) | show.si(-5, '{}')"
    shop.send(chain.format("web"), chain.format("app"))
    jobs = {Plan.load(job).source["show_where"]: job for job in shop.jobs(2)}
    assert Plan.load(jobs["web"]).chain.help["price"] == "A correction also goes to Load."

    assert shop.rerun(jobs["web"], price="12").state == State.COMPLETED
    fixed = [["check", "A1", 12], ["load", "A1", 12]]
    assert shop.calls() == [*fixed, ["show", -5, "web"]]
    assert shop.rerun(jobs["app"], "job", price="12").state == State.COMPLETED
    assert shop.calls() == [["load", "A1", 12], *fixed, ["show", -5, "app"]]


def test_a_chain_goes_on_into_groups_and_is_done_when_all_have_passed(shop):
    shop.worker()
    shop.breaks("moody")
    fan = "group(show.s('one'), show.s('two') | show.s('three'))"
    shop.send(f"moody.s(1) | {fan} | total.s()", f"moody.s(2) | {fan}")
    chord, fanned = sorted(shop.jobs(2), key=lambda job: job.page.key)
    assert [label for label, _ in strip(chord)] == ["Moody", "Show", "Total"]
    shop.breaks()

    assert shop.rerun(chord, "step").state == State.PAUSED
    assert names(shop.calls()) == ["moody"]
    with pytest.raises(Refusal, match="group"):
        shop.ask(chord, "job")
    assert shop.rerun(chord).state == State.COMPLETED
    calls = shop.calls()
    assert (names(calls), calls[-1]) == (["show"] * 3 + ["total"], ["total", ["one", "three"]])

    shop.breaks("three")
    fanned = shop.rerun(fanned)
    assert fanned.failure.code == "task_error"
    assert "one of a group" in Plan.load(fanned).chain.left_out


@pytest.mark.parametrize("before", ["", "moody.si(1) | "])
def test_a_member_of_a_chord_says_what_will_not_run(shop, as_, editor, before):
    shop.worker()
    shop.breaks("one", "two")
    members = "show.si(1, 'one'), show.si(1, 'two') | moody.s(), show.si(1, 'three')"
    shop.send(f"{before}group({members}) | total.s() | load.si('A1')")
    jobs = sorted(shop.jobs(2), key=lambda job: Plan.load(job).source["where"])
    shop.breaks()

    for job, ran in zip(jobs, [["show"], ["moody", "show"]], strict=True):
        assert "Total and Load will not run" in as_(editor).get(job.get_absolute_url()).text
        job = shop.rerun(job)
        assert (job.state, names(shop.calls())) == (State.COMPLETED, ran)
        assert "Total and Load will not run" in as_(editor).get(job.get_absolute_url()).text


def test_retries_replacements_and_other_work_keep_their_place_in_a_rerun(shop):
    shop.worker()
    shop.breaks("stubborn")
    shop.send("moody.s(1) | stubborn.s() | show.s()")
    [job] = shop.jobs()
    assert (job.state, job.failure.code) == (State.FAILED_TRANSIENT, "timeout")
    shop.breaks()
    assert shop.rerun(job, "job").state == State.COMPLETED
    assert names(shop.calls()) == ["moody", "show", "stubborn", "stubborn"]

    shop.breaks("moody")
    shop.send("moody.s(2)", "moody.s(3)", "moody.s(4) | total.s()", "moody.s(5) | show.s()")
    replaced, spread, chained, ignored = sorted(shop.jobs(5)[1:], key=lambda job: job.page.key)
    shop.breaks("replace")
    assert shop.rerun(replaced).state == State.COMPLETED
    assert shop.calls() == [["moody", 2], ["show", 2, "one"], ["show", "one", "two"]]
    assert shop.rerun(chained).state == State.COMPLETED
    assert shop.calls()[-1] == ["total", "two"]
    shop.breaks("spread")
    assert shop.rerun(spread).state == State.COMPLETED
    assert names(shop.calls()) == ["moody", "show", "show"]

    shop.breaks("ignore")
    assert "gave up without a result" in shop.rerun(ignored).failure.message
    shop.breaks("delegate", "aside")
    assert shop.rerun(ignored).state == State.COMPLETED
    assert Plan.load(shop.jobs(6)[-1]).chain.steps == [["shop.show"]]


def test_only_a_task_that_is_safe_to_repeat_is_rerun_unasked(shop):
    shop.worker()
    shop.breaks("fetch")
    shop.send("busy.s()", "unwatched.s(0)", "fetch.s('https://a.example/') | unwatched.si(1)")
    busy, fetch = sorted(shop.jobs(2), key=lambda job: job.page.key)
    assert (busy.state, busy.failure.code) == (State.FAILED_TRANSIENT, "rate_limited")
    assert (fetch.state, fetch.failure.code) == (State.RETRY_WAIT, "connection_lost")

    until(lambda: shop.scenario.run() or Job.objects.filter(state=State.COMPLETED).exists())
    assert names(shop.calls()) == ["fetch", "fetch", "unwatched", "unwatched"]
    assert (Job.objects.count(), Rerun.objects.get().job) == (2, fetch)


@pytest.mark.parametrize("broker", ["rabbitmq"], indirect=True)
@pytest.mark.database("postgresql")
def test_a_chain_is_run_from_its_start_on_rabbitmq_and_on_its_own_queue(shop, broker):
    shop.env["BROKER_URL"] = broker.url
    shop.worker("--queues=slow")
    slow = ".set(queue='slow')"
    shop.send(f"load.s('A1', 0){slow} | price.s(){slow} | show.s(){slow}")

    assert shop.rerun(*shop.jobs(), "job", item_offer_price="3").state == State.COMPLETED
    assert shop.calls()[-1] == ["show", 3, "web"]
