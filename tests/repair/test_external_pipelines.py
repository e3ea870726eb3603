"""A pipeline that runs elsewhere reports failures, and gets corrected fields back."""

from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.models import Decision, Job, State
from jobs.sdk.http import Reply
from jobs.sdk.signed import Receiver
from repair.actions.repair import repair
from repair.actions.review import review
from tests.support.pages import form_data, text_of

WHY = {"reason": "Because."}
FAILURE = {
    "task": "shop.price",
    "message": "The price is below zero.",
    "fields": {"productId": "A1", "price": -5, "path": "c:\\a b"},
    "at_fault": ["price"],
}


@pytest.fixture
def report(scenario, cms, api, lead):
    site = {"kind": "external", "base_url": "https://shop.example", "url": cms.url}
    site |= {"secret_env": "MENDERY_SECRET_CMS"}
    scenario.configure(site={"shop": site}, pipeline={"feeds": {"site": "shop"}})
    return lambda failure=None, **more: api(
        lead, "pipelines/feeds/reports", key="A1", failure=failure, **more
    )


def sent_back(cms):
    return [body["data"] for _, body in cms.requests if body["type"] == "job.rerun"]


def test_a_failure_is_repaired_handed_back_and_closed_by_its_report(
    scenario, cms, report, as_, editor
):
    assert report(FAILURE).json()["state"] == State.NEEDS_MANUAL_REPAIR
    client, address = as_(editor), scenario.job("A1").get_absolute_url()
    form = form_data(client.get(address))
    assert [name for name in form if name.startswith("f-")] == ["f-price", "f-productid", "f-path"]
    assert "must be a number" in text_of(client.post(address, form | {"f-price": "2,5"} | WHY))
    client.post(address, form | {"f-price": "5", "do": "job"} | WHY)
    scenario.run()

    [data] = sent_back(cms)
    assert (data["task"], data["scope"]) == ("shop.price", "job")
    assert data["fields"] == FAILURE["fields"] | {"price": 5}
    assert text_of(client.get(address), "#headline") == "shop has the corrected fields."
    assert report(ticket=data["ticket"]).json()["state"] == State.COMPLETED
    assert scenario.breaches() == []


def test_a_second_failure_reopens_it_and_a_repeat_or_an_old_ticket_changes_nothing(
    scenario, cms, report, editor
):
    report(FAILURE, id="first")
    for _ in range(2):
        repair(editor, scenario.job("A1"), **WHY)
        scenario.run()
    old, new = (data["ticket"] for data in sent_back(cms))

    assert report(FAILURE, id="first").json()["state"] == State.RETRY_WAIT
    assert report(ticket=old).status_code == 409
    assert (
        report(FAILURE | {"message": "Still."}, ticket=new).json()["failure"]["message"] == "Still."
    )
    assert (Job.objects.count(), scenario.job("A1").failures.count()) == (1, 2)


@pytest.mark.parametrize(
    ("failure", "state"), [(None, "completed"), (FAILURE, "needs_manual_repair")]
)
def test_a_report_may_arrive_before_the_request_has_been_answered(
    scenario, report, editor, monkeypatch, failure, state
):
    report(FAILURE)

    def send(receiver, service, kind, data, *rest):
        assert report(failure, ticket=data["ticket"]).status_code == 200
        return Reply(204, b"")

    monkeypatch.setattr(Receiver, "send", send)
    repair(editor, scenario.job("A1"), **WHY)
    scenario.run()
    assert (scenario.job("A1").state, scenario.breaches()) == (state, [])


def test_a_report_that_never_comes_is_a_failure(scenario, report, editor, monkeypatch):
    report(FAILURE)
    repair(editor, scenario.job("A1"), **WHY)
    scenario.run()
    later = timezone.now() + timedelta(hours=25)
    monkeypatch.setattr(timezone, "now", lambda: later)
    scenario.run()

    assert scenario.job("A1").failure.message == "shop has not reported within 24 hours."


def test_a_gate_stands_before_the_hand_back_and_covers_every_field(
    scenario, cms, report, editor, reviewer
):
    scenario.configure(pipeline={"feeds": {"site": "shop", "gates": ["approval"]}})
    report(FAILURE)
    repair(editor, scenario.job("A1"), values={"price": "5"}, **WHY)
    scenario.run()
    repair(
        editor, review(reviewer, scenario.job("A1"), Decision.APPROVE), values={"price": "6"}, **WHY
    )
    scenario.run()

    assert (scenario.job("A1").state, sent_back(cms)) == (State.AWAITING_REVIEW, [])
