from io import StringIO
from urllib.parse import parse_qs, urlsplit

import environ
import pytest
import time_machine
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from config import sign_in
from jobs.accounts import links, sessions
from jobs.accounts.actors import COMMAND_LINE
from jobs.accounts.models import User
from jobs.models import Event
from repair.actions.save_user import save_user
from tests.conftest import PASSWORD
from tests.support.pages import text_of
from tests.support.servers import free_port
from tests.support.sign_in import running_provider

ROLES = "seo=editor; CN=Leads,OU=Groups=lead"


@pytest.fixture(scope="module")
def server():
    with running_provider() as running:
        yield running


@pytest.fixture
def configure(server, settings, monkeypatch, db):
    def configure(**more):
        for name, value in server.variables(**more).items():
            monkeypatch.setenv(name, value)
        settings.MENDERY_OIDC = sign_in.provider_in(environ.Env())

    return configure


@pytest.fixture
def provider(server, configure, editor):
    configure()
    User.objects.filter(username="editor").update(email="Desk@team.example")
    server.knows("1", "desk@team.example")
    return server


def who(client):
    return User.objects.filter(pk=client.session.get("_auth_user_id")).first()


def refusal(provider, subject):
    response = provider.sign_in(client := Client(), subject)
    assert (response.status_code, who(client)) == (403, None)
    return text_of(response, "[role=alert]")


def change(name, **columns):
    vars(user := User.objects.get(username=name)).update(columns)
    save_user(COMMAND_LINE, user, roles=user.roles, reason="Because.")


def test_a_verified_address_links_an_account_which_keeps_its_password(provider, client):
    response = provider.sign_in(client, "1", "/accounts/oidc/?next=/pages/")

    assert (who(client).username, response.redirect_chain) == ("editor", [("/pages/", 302)])
    assert who(client).check_password(PASSWORD)
    assert Event.objects.filter(action="account_linked", subject="user editor").count() == 1
    assert client.session.get_expiry_age() <= sessions.WORKING_DAY.total_seconds()
    provider.knows("1", "renamed@team.example", email_verified=False)
    provider.sign_in(again := Client(), "1")
    assert who(again).username == "editor"


def test_going_back_to_a_spent_answer_leads_on_only_for_who_is_in(provider, client):
    provider.sign_in(client, "1")
    spent = "/accounts/oidc/callback/?code=spent&state=spent"

    assert client.get(spent).url == "/"
    assert Client().get(spent).status_code == 403


def test_the_list_of_people_speaks_of_no_password_once_it_is_required(
    provider, configure, settings, client
):
    configure(ROLES="it=engineer")
    settings.MENDERY_REQUIRE_OIDC = True
    provider.knows("9", "platform@team.example", groups=["it"])
    provider.sign_in(client, "9")
    listed = text_of(client.get(reverse("people")), "main")
    editor = User.objects.get(username="editor")
    opened = text_of(client.get(reverse("person", args=[editor.pk])), "main")

    assert "Signed in" in listed
    assert "Invited" not in listed
    assert "password" not in listed + opened


def test_the_request_has_pkce_and_leads_nowhere_else(provider, client):
    asked = parse_qs(urlsplit(client.get("/accounts/oidc/")["Location"]).query)
    assert asked["code_challenge_method"] == ["S256"]
    assert asked["redirect_uri"] == ["http://testserver/accounts/oidc/callback/"]

    response = provider.sign_in(client, "1", "/accounts/oidc/?next=https://elsewhere.example/")
    assert response.redirect_chain == [("/", 302)]


@pytest.mark.parametrize(
    ("claims", "said"),
    [
        ({"email_verified": False}, "does not say that your email address is verified"),
        ({"email_verified": "false"}, "does not say that your email address is verified"),
        ({"email": "other@team.example"}, "No account has the address other@team.example"),
        ({"email": "des\u212a@team.example"}, "No account has the address"),
    ],
)
def test_nothing_else_links_one(provider, claims, said):
    provider.knows("2", **{"email": "desk@team.example", "preferred_username": "editor"} | claims)
    assert said in refusal(provider, "2")
    assert User.objects.count() == 1


def test_an_address_that_two_share_or_another_has_linked_is_refused(provider, colleague):
    change("colleague", email="desk@team.example")
    assert "Several accounts" in refusal(provider, "1")

    change("colleague", email="")
    provider.sign_in(Client(), "1")
    provider.knows("2", "desk@team.example")
    assert "linked with someone else" in refusal(provider, "2")

    provider.knows("2", "new@team.example")
    change("editor", email="new@team.example")
    provider.sign_in(client := Client(), "2")
    assert who(client).username == "editor"
    assert "No account has" in refusal(provider, "1")


def test_the_same_subject_at_another_provider_is_another_person(provider, configure):
    provider.sign_in(Client(), "1")
    with running_provider() as other:
        configure(ISSUER=other.url)
        other.knows("1", "stranger@else.example")
        assert "No account has" in refusal(other, "1")


@pytest.mark.parametrize("was_linked", [True, False])
def test_a_deactivated_person_stays_out_whatever_their_groups(provider, configure, was_linked):
    if was_linked:
        provider.sign_in(Client(), "1")
    change("editor", is_active=False)
    configure(ROLES=ROLES)
    provider.knows("1", "moved@team.example" if was_linked else "desk@team.example", groups=["seo"])

    assert "deactivated" in refusal(provider, "1")
    assert User.objects.count() == 1


def test_roles_follow_the_groups_and_a_new_person_gets_an_account(provider, configure):
    configure(ROLES=ROLES)
    provider.knows("2", "editor@other.example", groups=["seo", "CN=Leads,OU=Groups", "canteen"])
    provider.sign_in(client := Client(), "2")
    assert (who(client).username, who(client).roles) == ("editor-2", ["editor", "lead"])

    provider.knows("2", "editor@other.example")
    assert "did not say which groups" in refusal(provider, "2")
    assert who(client).roles == ["editor", "lead"]

    provider.knows("2", "editor@other.example", groups=[])
    assert "in no group" in refusal(provider, "2")
    assert client.get("/").status_code in (302, 403)
    lost = Event.objects.filter(actor="the provider").latest("id").changes
    assert lost == [{"field": "roles", "old": ["editor", "lead"], "new": []}]

    provider.knows("3", "guest@team.example", groups=["canteen"])
    assert "No group gives a role" in refusal(provider, "3")
    assert User.objects.count() == 2


def test_groups_may_be_inside_another_claim(provider, configure, client):
    configure(ROLES="seo=reviewer", GROUPS_CLAIM="realm_access.roles")
    provider.knows("1", "desk@team.example", realm_access={"roles": ["seo"]})

    assert provider.sign_in(client, "1").redirect_chain == [("/reviews/", 302)]


def test_a_forged_or_cancelled_answer_signs_nobody_in(provider, client):
    state = parse_qs(urlsplit(client.get("/accounts/oidc/")["Location"]).query)["state"][0]
    for query in ({"code": "x", "state": "x"}, {"error": "access_denied", "state": state}):
        response = client.get("/accounts/oidc/callback/", query)
        assert ("cancelled, refused or too long ago" in text_of(response), who(client)) == (
            True,
            None,
        )


def test_once_it_is_required_no_password_or_older_session_gets_in(provider, settings, editor, api):
    (earlier := Client()).post("/accounts/login/", {"username": "editor", "password": PASSWORD})
    assert earlier.get("/").status_code == 200
    settings.MENDERY_REQUIRE_OIDC, client = True, Client()

    assert earlier.get("/").url == "/accounts/login/?next=/"
    assert "Password" not in text_of(client.get("/accounts/login/"))
    client.post("/accounts/login/", {"username": "editor", "password": PASSWORD})
    assert client.get(links.path_for(User.objects.get())).url == "/accounts/login/"
    assert who(client) is None
    assert provider.sign_in(earlier, "1").status_code == 200
    assert api(editor, "jobs", get={}).status_code == 200


def test_while_it_is_down_an_engineers_link_lets_a_person_in_once(provider, configure, settings):
    def link():
        call_command("user", "letin", "editor", "--reason=It is down.", stdout=(out := StringIO()))
        return urlsplit(out.getvalue().split()[-1]).path

    configure(ISSUER=f"http://127.0.0.1:{free_port()}")
    settings.MENDERY_REQUIRE_OIDC, client, given = True, Client(), link()
    assert "cannot be reached" in text_of(client.get("/accounts/oidc/"))

    assert (client.get(given).status_code, who(client)) == (200, None)
    assert client.post(given, follow=True).redirect_chain == [("/", 302)]
    assert Client().post(given).status_code == 403
    assert list(Event.objects.order_by("id").values_list("action", flat=True))[-2:] == [
        "let_in",
        "came_in",
    ]
    given = link()
    with time_machine.travel(timezone.now() + links.LET_IN_WITHIN * 1.1):
        assert Client().post(given).status_code == 403
    change("editor", is_active=False)
    assert Client().post(given).status_code == 403


@pytest.mark.parametrize(
    "wrong",
    [
        {"ISSUER": "http://login.example"},
        {"CLIENT_ID": ""},
        {"ROLES": "seo=boss"},
        {"ROLES": "a=editor,b=lead"},
    ],
)
def test_a_faulty_setting_is_refused_by_its_name(configure, wrong):
    with pytest.raises(ImproperlyConfigured, match=f"MENDERY_OIDC_{next(iter(wrong))}"):
        configure(**wrong)


def test_without_one_its_routes_are_not_there(client, db):
    assert client.get("/accounts/oidc/").status_code == 404
    assert "Continue with" not in text_of(client.get("/accounts/login/"))
