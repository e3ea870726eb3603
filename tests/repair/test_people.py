"""A lead invites people, and manages their accounts, teams and rules."""

import re

import pytest

from jobs.accounts.models import Team, User
from jobs.errors import NotAllowed
from jobs.models import Rule
from repair.actions.passwords import invite
from repair.actions.save_user import save_user
from tests.conftest import PASSWORD
from tests.support.pages import form_data, text_of
from tests.support.scenario import town

WHY = {"reason": "Because."}
LINK = re.compile(r"http://[^/]+(/accounts/\S+)")


@pytest.fixture
def console(scenario, lead, as_):
    client = as_(lead)

    def send(address, **typed):
        form = form_data(client.get(address), "main form:has(#main-button)")
        return client.post(address, form | WHY | typed, follow=True)

    client.send = send
    return client


def test_an_invited_editor_chooses_a_password_and_is_later_deactivated(console, client):
    said = text_of(console.send("/people/", name="desk", roles="editor"), "body")
    form = client.get(LINK.search(said)[1], follow=True)
    typed = {"new_password1": PASSWORD, "new_password2": PASSWORD}
    client.post(form.request["PATH_INFO"], typed)
    client.post("/accounts/login/", {"username": "desk", "password": PASSWORD})
    assert client.get("/").status_code == 200

    console.send(f"/people/{User.objects.get(username='desk').pk}/", active="")
    assert client.get("/").status_code == 302


@pytest.mark.parametrize("role", ["lead", "engineer"])
def test_a_lead_neither_makes_nor_manages_a_lead_or_an_engineer(console, lead, engineer, role):
    with pytest.raises(NotAllowed):
        save_user(lead, User(username="new"), roles=[role], **WHY)
    other = save_user(engineer, User(username="other"), roles=["editor", role], **WHY)

    assert console.get(f"/people/{other.pk}/").status_code == 403
    with pytest.raises(NotAllowed):
        save_user(lead, other, roles=["editor"], **WHY)
    with pytest.raises(NotAllowed):
        invite(lead, other, **WHY)


def test_a_lead_has_no_way_into_an_account_that_is_in_use(console, lead, editor, api, smtp):
    address = f"/people/{editor.user.pk}/"
    assert "engineer to change the name" in text_of(console.send(address, email="me@a.example"))
    with pytest.raises(NotAllowed):
        save_user(lead, editor.user, roles=["editor"], password="one that I know", **WHY)

    console.send(address, active="")
    assert not LINK.search(text_of(console.send(address, active="on", do="link"), "body"))

    User.objects.filter(pk=editor.user.pk).update(
        email="editor@a.example", last_login="2026-01-01T00:00Z"
    )
    assert api(lead, "users/editor/invite", **WHY).json() == {"link": "", "mailed": True}


def test_a_link_that_a_lead_has_seen_does_not_outlast_a_promotion(lead, engineer, client):
    user = save_user(lead, User(username="desk"), roles=["editor"], **WHY)
    link = LINK.search(invite(lead, User.objects.get(pk=user.pk), **WHY).link)[1]
    assert "new_password1" in client.get(link, follow=True).text

    save_user(engineer, User.objects.get(pk=user.pk), roles=["engineer"], **WHY)
    assert "new_password1" not in client.get(link, follow=True).text


def test_a_name_that_differs_only_by_case_is_refused(console, editor):
    refused = console.send("/people/", name="EDITOR", roles="viewer")

    assert "There is a user named editor already." in text_of(refused)
    assert User.objects.count() == 2


def test_a_rule_says_what_it_would_take_and_then_takes_it(scenario, console, editor, colleague):
    scenario.conflict()
    scenario.run(town(3, region=""), town(4, region=""))
    console.send("/new/team/", name="Data desk", members="editor")
    rule = {"name": "Gaps", "code": "missing_field", "team": "data-desk", "person": "editor"}

    assert "It would take 2 of" in text_of(console.send("/new/rule/", **rule, do="try"), "#takes")
    assert not Rule.objects.exists()
    assert "Takes 2 jobs now" in text_of(console.send("/new/rule/", **rule))
    scenario.run()
    assert [scenario.job(key).owner for key in (2, 3)] == [None, editor.user]
    assert scenario.job(3).team == Team.objects.get()

    later = console.send("/new/rule/", name="rest", order=200, do="try")
    assert "It would take 1 of" in text_of(later, "#takes")


def test_deactivating_the_only_reviewer_of_a_gate_is_warned_of(scenario, console, reviewer):
    scenario.apply(gates=["source"], gate={"source": {"reviewers": ["reviewer"]}})
    said = text_of(console.send(f"/people/{reviewer.user.pk}/", active=""), "body")

    assert "Towns: No active account may decide the source review" in said


def test_a_rule_cannot_name_a_field_that_no_page_has(scenario, console):
    scenario.run(town(1))
    refused = console.send("/new/rule/", name="a", fields="title, regoin")
    assert "Did you mean “region”?" in text_of(refused)

    console.send("/new/rule/", name="a", fields="title, region")
    assert Rule.objects.get().fields == ["title", "region"]
