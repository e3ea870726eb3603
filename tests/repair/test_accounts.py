"""Getting in, being kept out, and leaving."""

import re
from datetime import timedelta
from io import StringIO

import pytest
import time_machine
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from jobs.accounts import links, tokens
from jobs.accounts.models import User
from jobs.models import Action, Event, Message
from repair.actions.claim import claim
from repair.actions.save_user import save_user
from repair.alerts.outbox import send_due
from repair.operations.doctor import examine
from tests.conftest import PASSWORD
from tests.support.pages import text_of
from tests.support.scenario import town

NEW = "a new pass phrase"


def user_command(*arguments):
    call_command("user", *arguments, stdout=(out := StringIO()))
    return out.getvalue()


def sign_in(name, password, **origin):
    return Client().post("/accounts/login/", {"username": name, "password": password}, **origin)


def link_in(text):
    return re.search(r"/accounts/choose/[\w/-]+", text)[0]


def choose(link, password=NEW):
    client = Client()
    address = client.get(link, follow=True).request["PATH_INFO"]
    typed = {"new_password1": password, "new_password2": password}
    return client.post(address, typed, follow=True)


def later(**time):
    return time_machine.travel(timezone.now() + timedelta(**time))


def test_five_wrong_passwords_keep_that_name_out_from_there_for_a_while(editor, colleague):
    tries = [sign_in("editor", f"guess {n}").status_code for n in range(5)]
    refused = sign_in("editor", PASSWORD)

    assert (tries, refused.status_code) == ([200] * 4 + [429], 429)
    assert "cannot sign in from here for 15 min" in text_of(refused)
    assert sign_in("colleague", PASSWORD).status_code == 302
    assert sign_in("editor", PASSWORD, REMOTE_ADDR="192.0.2.7").status_code == 302
    with later(minutes=14):
        assert sign_in("editor", PASSWORD).status_code == 429
    with later(minutes=16):
        assert sign_in("editor", PASSWORD).status_code == 302


@pytest.mark.parametrize(("proxies", "added"), [(0, ""), (1, ", 192.0.2.1")])
def test_a_made_up_address_does_not_get_round_the_limit(editor, settings, proxies, added):
    settings.MENDERY_PROXIES = proxies
    for n in range(5):
        last = sign_in("editor", "guess", HTTP_X_FORWARDED_FOR=f"198.51.100.{n}{added}")
    other = sign_in("editor", PASSWORD, HTTP_X_FORWARDED_FOR="192.0.2.2")

    assert (last.status_code, other.status_code) == (429, 302 if proxies else 429)
    assert sign_in("x", "y", HTTP_X_FORWARDED_FOR="no address").status_code == 200


def test_an_invitation_is_mailed_works_once_and_is_stored_nowhere(db, smtp):
    said = user_command("invite", "newcomer", "--role=editor", "--email=new@team.example")
    send_due()
    [(to, mail)] = smtp.mails
    link = link_in(mail.get_content())

    assert (to, mail["Subject"]) == (["new@team.example"], "[Mendery] Your account is ready")
    assert f"https://console.example{link}" in mail.get_content()
    assert "too common" in text_of(choose(link, "password"))
    assert "No pages yet" in text_of(choose(link))
    assert sign_in("newcomer", NEW).status_code == 302
    assert all("no longer works" in text_of(choose(each)) for each in (link, link_in(said)))
    assert "/choose/" not in str([*Message.objects.values(), *Event.objects.values()])
    assert list(Event.objects.order_by("id").values_list("action", "actor"))[1:] == [
        (Action.INVITED, "command line"),
        (Action.PASSWORD_CHOSEN, "newcomer"),
    ]


def test_the_admin_shows_the_link_when_no_mail_can_be_sent(as_, engineer):
    form = {"username": "newcomer", "is_active": "on", "roles": "viewer", "reason": "Joined."}
    said = as_(engineer).post("/admin/accounts/user/add/", form, follow=True).text

    assert "Give newcomer this link" in said
    with later(days=3, minutes=1):
        assert "no longer works" in text_of(choose(link_in(said)))
    assert "No pages yet" in text_of(choose(link_in(said)))
    assert "Ask an engineer" in text_of(Client().get("/accounts/forgotten/"))


def test_a_forgotten_password_gets_one_mail_and_a_stranger_learns_nothing(editor, as_, smtp):
    User.objects.update(email="editor@team.example")
    old_session = as_(editor)
    for _ in range(5):
        sign_in("editor", "guess")
    names = ["nobody", "Editor@Team.example", "editor"]
    answers = {text_of(Client().post("/accounts/forgotten/", {"name": name})) for name in names}
    send_due(), send_due()
    [(_, mail)] = smtp.mails

    assert len(answers) == 1
    choose(link_in(mail.get_content()))
    assert old_session.get("/").status_code == 302
    assert [sign_in("editor", each).status_code for each in (PASSWORD, NEW)] == [200, 302]


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(viewer, as_):
    here, elsewhere = as_(viewer), as_(viewer)
    typed = {"new_password1": NEW, "new_password2": NEW}

    assert "entered incorrectly" in text_of(
        here.post("/accounts/password/", typed | {"old_password": "x"})
    )
    here.post("/accounts/password/", typed | {"old_password": PASSWORD})
    assert (here.get("/").status_code, elsewhere.get("/").status_code) == (200, 302)
    assert Event.objects.latest("id").action == Action.PASSWORD_CHOSEN


def test_deactivating_frees_a_persons_jobs_and_ends_every_way_in(scenario, editor, as_):
    scenario.apply(contract={"owner": "editor"})
    claim(editor, scenario.run(town(1, region="")))
    session, (_, token), link = as_(editor), tokens.issue(editor.user), links.path_for(editor.user)
    assert scenario.job(1).owner == editor.user

    user_command("deactivate", "editor", "--reason=Left.")
    scenario.run()
    released = scenario.job(1).events.get(action=Action.RELEASED)
    assert (scenario.job(1).claimed_by, scenario.job(1).owner) == (None, None)
    assert (released.actor, released.reason) == (
        "command line",
        "The account editor is deactivated.",
    )
    assert "no longer works" in text_of(choose(links.path_for(User.objects.get())))

    fresh = link_in(user_command("reactivate", "editor", "--reason=Back."))
    assert (session.get("/").status_code, tokens.actor_of(token)) == (302, None)
    assert sign_in("editor", PASSWORD).status_code == 200
    assert "no longer works" in text_of(choose(link))
    assert "Town 1" in text_of(choose(fresh))


def test_losing_the_role_frees_a_claim_too(scenario, editor, engineer):
    claim(editor, scenario.conflict())
    save_user(engineer, editor.user, roles=["editor", "reviewer"], reason="More.")
    assert scenario.job(2).claimed_by == editor.user
    save_user(engineer, editor.user, roles=["reviewer"], reason="Less.")
    assert scenario.job(2).claimed_by is None


@pytest.mark.parametrize(
    ("arguments", "refusal"),
    [
        (["invite", "nobody"], "needs a --role"),
        (["invite", "editor", "--role=lead"], "already exists"),
        (["invite", "other", "--role=lead", "--email=no address"], "valid email"),
        (["reactivate", "editor", "--reason=x"], "is active"),
    ],
)
def test_a_slip_in_the_command_changes_nobody(editor, arguments, refusal):
    with pytest.raises(CommandError, match=refusal):
        user_command(*arguments)

    assert [(user.username, user.roles) for user in User.objects.all()] == [("editor", ["editor"])]


def test_each_person_starts_where_their_work_is_unless_they_followed_a_link(reviewer, lead):
    starts = [sign_in(name, PASSWORD).url for name in ("reviewer", "lead")]
    typed = {"username": "reviewer", "password": PASSWORD, "next": "/board/"}

    assert (starts, Client().post("/accounts/login/", typed).url) == (["/reviews/", "/"], "/board/")


def test_guesses_at_the_old_password_count_like_those_at_the_sign_in(editor, as_):
    def change(old):
        new = dict.fromkeys(["new_password1", "new_password2"], "another long password")
        return client.post("/accounts/password/", {"old_password": old, **new}).status_code

    client = as_(editor)
    assert [change("a guess") for _ in range(5)] == [200, 200, 200, 200, 429]
    assert change(PASSWORD) in (302, 429)
    assert User.objects.get().check_password(PASSWORD)


def test_changepassword_goes_on_the_record(editor, monkeypatch):
    typed = iter(
        ["one", "other", "short", "short", "another long password", "another long password"]
    )
    monkeypatch.setattr("repair.management.commands.changepassword.getpass", lambda _: next(typed))
    call_command("changepassword", "editor", stdout=StringIO())

    event = Event.objects.latest("id")
    assert (event.actor, [each["field"] for each in event.changes]) == (
        "command line",
        ["password"],
    )
    assert User.objects.get().check_password("another long password")


@pytest.mark.parametrize(
    ("options", "usual", "lasts"), [(["--days=7"], 90, False), ([], 7, False), ([], 0, True)]
)
def test_a_token_can_expire_and_doctor_warns_ahead(
    editor, scenario, settings, options, usual, lasts
):
    settings.MENDERY_TOKEN_DAYS = usual
    call_command("token", "editor", *options, stdout=(out := StringIO()))
    client = Client(HTTP_AUTHORIZATION=f"Bearer {out.getvalue().strip()}")

    assert client.get("/api/v1/jobs").status_code == 200
    assert any("It expires on" in each.detail for each in examine()) != lasts
    with time_machine.travel(timezone.now() + timedelta(days=8)):
        assert client.get("/api/v1/jobs").status_code == (200 if lasts else 401)
