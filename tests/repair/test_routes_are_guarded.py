"""Walks the URL table, so that a route added later is covered without anyone remembering to."""

import re

import pytest
from django.test import Client
from django.urls import get_resolver, resolve
from django.utils.regex_helper import normalize

from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.models import Event

pytestmark = pytest.mark.usefixtures("watching")


PUBLIC = {
    *("/accounts/login/", "/accounts/logout/", "/healthz"),
    *("/accounts/forgotten/", "/accounts/choose/1/1/", "/accounts/let-in/1/1/"),
    *("/accounts/oidc/", "/accounts/oidc/callback/"),
}
BY_TOKEN, THEIR_OWN = (
    {"/metrics"},
    {"/views/", "/notifications/", "/jobs/sent-on/", "/accounts/mail/", "/accounts/password/"}
    | {"/accounts/code/", "/accounts/second-factor/"},
)
SAMPLES = {"name": "atlas", "app_label": "jobs"}


def routes(patterns=None, prefix="/"):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        template, names = normalize(entry.pattern.regex.pattern)[0]
        address = prefix + template % {name: SAMPLES.get(name, "1") for name in names}
        if hasattr(entry, "url_patterns"):
            yield from routes(entry.url_patterns, address)
        else:
            yield address


API = sorted(address for address in routes() if address.startswith("/api/"))
GUARDED = sorted(set(routes()) - PUBLIC - BY_TOKEN - set(API))


@pytest.fixture
def guarded(scenario):
    job = scenario.conflict()
    real = {"jobs": f"/jobs/{job.pk}/", "pages": f"/pages/{job.page_id}/"}
    return [re.sub(r"^/(jobs|pages)/1/", lambda kind: real[kind[1]], each) for each in GUARDED]


def test_the_walk_finds_real_routes():
    assert {"/", "/jobs/1/claim/", "/admin/jobs/job/1/change/", *PUBLIC} <= set(routes())
    assert all(resolve(address) for address in GUARDED)


@pytest.mark.parametrize("method", ["get", "post"])
def test_a_stranger_is_sent_to_sign_in(guarded, method):
    for address in guarded:
        response = getattr(Client(), method)(address)
        assert response.status_code == 302, address
        assert response.url.startswith("/accounts/login/?next="), address


def test_the_api_takes_a_token_and_nothing_else(guarded, as_, engineer):
    assert "/api/v1/jobs/1/repair" in API
    for address in set(API) - {"/api/v1/", "/api/v1/openapi.json"}:
        for client in (Client(), as_(engineer)):
            statuses = {client.get(address).status_code, client.post(address).status_code}
            assert statuses in ({401}, {401, 405}), address


def test_an_account_with_no_role_can_open_nothing(guarded, as_):
    client = as_(Actor.of(User.objects.create(username="roleless")))
    for address in guarded:
        statuses = {send(address, follow=True).status_code for send in (client.get, client.post)}
        assert statuses in ({403}, {403, 405}), address


def test_a_viewer_can_change_nothing(guarded, as_, viewer):
    client, events = as_(viewer), Event.objects.count()
    for address in set(guarded) - THEIR_OWN:
        response = client.post(address, {"reason": "x", "version": "1"}, follow=True)
        assert response.status_code in (403, 405), address
    assert Event.objects.count() == events


@pytest.mark.parametrize("role", ["editor", "reviewer", "lead"])
def test_the_admin_is_for_engineers(guarded, as_, request, role):
    client = as_(request.getfixturevalue(role))
    for address in (each for each in guarded if each.startswith("/admin/")):
        assert client.get(address, follow=True).status_code == 403, address


def test_a_deactivated_account_is_signed_out(as_, editor):
    client = as_(editor)
    User.objects.update(is_active=False)

    assert client.get("/").status_code == 302


def test_a_lapsed_sign_in_redirects_the_window_not_a_fragment(db):
    headers = {"HX-Request": "true", "HX-Current-URL": "http://testserver/jobs/7/"}
    response = Client().get("/jobs/7/status/", headers=headers)

    assert response["HX-Redirect"] == "/accounts/login/?next=/jobs/7/"


def test_a_post_from_another_site_is_refused(scenario, editor):
    client = Client(enforce_csrf_checks=True)
    client.force_login(editor.user)

    assert client.post(f"/jobs/{scenario.conflict().pk}/claim/").status_code == 403
