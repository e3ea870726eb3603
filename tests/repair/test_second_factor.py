import json
from datetime import timedelta
from io import StringIO

import pytest
import time_machine
from allauth.mfa.models import Authenticator
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from jobs.accounts import links
from jobs.accounts.models import User
from jobs.models import Event
from repair.operations.doctor import examine
from tests.conftest import PASSWORD
from tests.repair.test_routes_are_guarded import GUARDED
from tests.support.pages import form_data, parse, text_of
from tests.support.sign_in import code_for

CODE, MINE = "/accounts/code/", "/accounts/second-factor/"


def with_password(name="editor", password=PASSWORD):
    (client := Client()).post("/accounts/login/", {"username": name, "password": password})
    return client


def set_up(client):
    secret = text_of(client.get(CODE), "#secret")
    shown = client.post(CODE, {"code": code_for(secret)})
    return secret, [node.text() for node in parse(shown).css(".recovery code")]


def is_in(client):
    return client.get("/").status_code == 200


def gives(client, code):
    client.post(CODE, {"code": code})
    return is_in(client)


def actions():
    return list(
        Event.objects.exclude(action="user_saved").order_by("id").values_list("action", flat=True)
    )


@pytest.fixture
def factor(editor):
    return set_up(with_password())


def test_a_password_alone_is_then_not_enough_and_a_code_works_once(factor):
    client, code = with_password(), code_for(factor[0], next_one=True)

    assert client.get("/pages/").url == f"{CODE}?next=/pages/"
    assert not gives(client, "000000" if code != "000000" else "111111")
    assert client.post(f"{CODE}?next=/pages/", {"code": f"{code[:3]} {code[3:]}"}).url == "/pages/"
    assert (is_in(client), gives(with_password(), code)) == (True, False)


def test_a_reload_or_a_slip_keeps_the_key_that_was_scanned(editor):
    client = with_password()
    secret = text_of(client.get(CODE), "#secret")

    reloaded = client.get(CODE)
    assert not parse(reloaded).css(".errorlist")
    slip = client.post(CODE, {"code": "12345"})
    assert [text_of(each, "#secret") for each in (reloaded, slip)] == [secret, secret]
    assert ("wrong" in text_of(slip), User.objects.get().second_factor_since) == (True, None)


def test_setting_it_up_takes_a_recent_sign_in_and_stops_other_sessions(editor):
    client, elsewhere = with_password(), with_password()
    with time_machine.travel(timezone.now() + timedelta(hours=1)):
        assert "Sign in again" in text_of(client.post(CODE, {"code": "123456"}))
    set_up(client)

    assert (is_in(client), is_in(elsewhere)) == (True, False)


def test_each_recovery_code_works_once_and_new_ones_end_the_old(factor):
    first, second, third, *_ = factor[1]
    client = with_password()
    assert gives(client, first.upper())
    assert not gives(with_password(), first)

    shown = client.post(MINE, {"code": second})
    assert not gives(with_password(), third)
    assert gives(with_password(), parse(shown).css_first(".recovery code").text())
    assert actions() == ["factor_added", "code_spent", "code_spent", "codes_renewed", "code_spent"]


def test_guessing_is_limited_by_account_whatever_the_address(factor):
    for number in range(5):
        with_password().post(CODE, {"code": "12345"}, REMOTE_ADDR=f"10.0.0.{number}")
    client = with_password()

    assert "too many wrong codes" in text_of(client.post(CODE, {"code": factor[1][0]}))
    with time_machine.travel(timezone.now() + timedelta(minutes=16)):
        assert gives(client, factor[1][0])


def test_wrong_codes_for_a_lost_one_do_not_count_against_the_next(factor):
    for _ in range(5):
        with_password().post(CODE, {"code": "12345"})
    call_command("user", "removefactor", "editor", "--reason=Lost.", stdout=StringIO())
    _, codes = set_up(with_password())

    assert gives(with_password(), codes[0])


def test_turning_it_off_takes_a_code(factor):
    gives(client := with_password(), factor[1][0])
    client.post(MINE, {"do": "remove", "code": "12345"})
    assert not is_in(with_password())

    client.post(MINE, {"do": "remove", "code": factor[1][1]})
    assert (is_in(with_password()), Authenticator.objects.count()) == (True, 0)


@pytest.mark.parametrize("has_one", [True, False])
def test_no_route_gets_round_it(engineer, settings, has_one):
    settings.MENDERY_REQUIRE_SECOND_FACTOR = not has_one
    if has_one:
        set_up(with_password("engineer"))
    client, events = with_password("engineer"), Event.objects.count()

    assert {"/admin/", "/admin/login/", "/accounts/password/", MINE} <= set(GUARDED)
    for address in set(GUARDED) - {CODE}:
        for send in (client.get, client.post):
            assert send(address)["Location"].startswith(f"{CODE}?next="), address
    assert client.get("/", headers={"HX-Request": "true"})["HX-Redirect"].startswith(CODE)
    assert client.get("/api/v1/jobs").status_code == 401
    assert Event.objects.count() == events


def test_nor_does_either_kind_of_link(factor):
    client = Client()
    client.post(links.let_in_path_for(User.objects.get()))
    assert client.get("/").url.startswith(CODE)

    client, chosen = Client(), "another long password"
    form = client.get(links.path_for(User.objects.get())).url
    client.post(form, {"new_password1": chosen, "new_password2": chosen})
    assert client.get("/").url.startswith(CODE)
    assert gives(client, factor[1][0])


def test_once_it_is_required_everyone_sets_one_up_and_tokens_go_on(editor, settings, api):
    client = with_password()
    settings.MENDERY_REQUIRE_SECOND_FACTOR = True

    assert "Everyone here needs one" in text_of(client.get("/", follow=True))
    set_up(client)
    assert (is_in(client), api(editor, "jobs", get={}).status_code) == (True, 200)


def test_an_engineer_removes_a_lost_one_and_a_lead_cannot(factor, editor, lead, engineer, as_):
    def remove(actor):
        client, address = as_(actor), f"/people/{editor.user.pk}/"
        typed = form_data(client.get(address), "main form")
        client.post(address, typed | {"do": "remove_factor", "reason": "Lost the phone."})
        return is_in(with_password())

    assert (remove(lead), remove(engineer)) == (False, True)
    set_up(with_password())
    call_command("user", "removefactor", "editor", "--reason=Lost again.", stdout=StringIO())
    assert is_in(with_password())
    assert [
        each.actor for each in Event.objects.filter(action="factor_removed").order_by("id")
    ] == [
        "engineer",
        "command line",
    ]
    with pytest.raises(CommandError, match="has no second factor"):
        call_command("user", "removefactor", "editor", "--reason=Again.")


def test_the_secrets_are_encrypted_and_another_key_locks_the_door(factor, settings, scenario):
    stored = json.dumps([each.data for each in Authenticator.objects.all()])
    assert not any(each.replace("-", "") in stored for each in (factor[0], *factor[1]))

    settings.MENDERY_CREDENTIAL_KEY, client = "another key " * 4, with_password()
    assert "a key that this machine does not have" in text_of(
        client.post(CODE, {"code": factor[1][0]})
    )
    assert not is_in(client)
    assert [each.subject for each in examine() if each.level == "fault"] == ["User editor"]
