"""A fault on a live page reaches someone, although the page's job is not in the repair queue."""

import pytest
from django.utils import timezone

from jobs.accounts.models import User
from jobs.models import Message, State
from repair.actions.abandon import abandon
from repair.actions.dismiss import dismiss
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.operations.doctor import examine
from tests.support.pages import text_of
from tests.support.scenario import AS_GIVEN, article

WHY = {"reason": "Because."}


@pytest.fixture
def parked(scenario, editor):
    scenario.apply(**AS_GIVEN)
    job = revise(editor, scenario.run(article(1, body="See [this](/lost/).")), **WHY)
    return repair(editor, job, values={"body": "Unfinished."}, rerun=None, **WHY)


def test_the_queue_the_site_and_the_doctor_name_it_and_the_edit_stays_parked(
    scenario, parked, colleague, editor, as_
):
    scenario.recheck()

    for address in ("/", "/sites/atlas/"):
        shown = text_of(as_(colleague).get(address), "#waiting-faults")
        assert "Article 1" in shown
        assert "Its link to https://atlas.example/lost/ is broken." in shown
    warning = f"Faulty live pages whose job is not in the repair queue, by id: {parked.page_id}."
    assert warning in [each.detail for each in examine()]
    assert scenario.job(1).state == State.PAUSED

    dismiss(editor, scenario.job(1), code="broken_link", **WHY)
    assert text_of(as_(colleague).get("/"), "#waiting-faults") == ""


def test_whoever_parked_the_edit_is_told(scenario, smtp, parked, editor, colleague):
    for user in User.objects.all():
        User.objects.filter(pk=user.pk).update(email=f"{user.username}@team.example")
    scenario.run()
    scenario.recheck()
    scenario.run()

    [message] = Message.objects.exclude(user=None)
    assert message.user == editor.user
    assert "has a fault on the live page" in message.data["lines"][0][0]


def test_it_gets_a_job_of_its_own_as_soon_as_the_edit_is_dropped(scenario, parked, editor):
    scenario.recheck()
    abandon(editor, scenario.job(1), **WHY)
    scenario.run()
    scenario.run()

    assert (scenario.job(1).code, scenario.job(1).in_repair) == ("broken_link", True)
    assert scenario.page(1).check_at > timezone.now()
