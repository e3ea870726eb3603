"""A form that was opened before someone else's change must not undo it unseen."""

import pytest
from django.contrib import admin
from django.test import RequestFactory

from jobs.accounts.actors import COMMAND_LINE
from jobs.accounts.models import Team, User
from jobs.models import Channel, Dependency, Event, Pipeline, Rule, Site
from repair.actions.hold import hold
from repair.actions.remove_pipeline import remove_pipeline
from repair.actions.save_user import save_user
from tests.repair.test_admin import address
from tests.support.pages import form_data, text_of
from tests.support.scenario import STATIC
from tests.support.threads import at_once

FORM = "#content-main form"
MAIL = {"kind": "email", "to": ["ops@team.example"]}
# For each model: the table that someone else applies, and a word of it that the page must show.
THEIRS = {
    Pipeline: ({"site": "atlas", "key": "code"}, "code"),
    Site: (STATIC | {"folder": "maps"}, "maps"),
    Channel: (MAIL | {"to": ["desk@team.example"]}, "desk@"),
    Rule: ({"team": "seo", "person": "editor"}, "editor"),
    Team: ({"members": ["editor"]}, "editor"),
    Dependency: ({"per_minute": 77}, "77"),
    User: (None, "reviewer"),
}


@pytest.fixture
def client(scenario, as_, editor, engineer):
    scenario.apply()
    scenario.configure(team={"seo": {}}, rule={"first": {"team": "seo"}}, channel={"ops": MAIL})
    return as_(engineer)


def fields_of(response):
    """Leave out the members, of whom `form_data` would choose one, and the changing token."""
    data = form_data(response, FORM)
    return {name: data[name] for name in data.keys() - {"members", "csrfmiddlewaretoken"}}


def opened(client, model):
    row = model.objects.earliest("pk")
    url = address(model, "change", row.pk)
    return row, url, fields_of(client.get(url)) | {"reason": "Mine."}


def change_behind_the_form(scenario, row):
    if isinstance(row, User):
        save_user(COMMAND_LINE, row, roles=["reviewer"], reason="Set up.")
    else:
        scenario.configure(**{row._meta.model_name: {row.name: THEIRS[type(row)][0]}})


def test_every_editable_admin_is_tried_below(engineer):
    request = RequestFactory().get("/")
    request.user = engineer.user
    registered = admin.site._registry.items()

    assert {m for m, each in registered if each.has_change_permission(request)} == set(THEIRS)


@pytest.mark.parametrize("model", THEIRS)
def test_a_stale_save_is_refused_and_the_person_can_carry_on(scenario, client, model):
    row, url, mine = opened(client, model)
    change_behind_the_form(scenario, row)
    events = Event.objects.count()

    refused = client.post(url, mine)

    assert "command line changed this" in text_of(refused, ".errorlist")
    assert THEIRS[model][1] in text_of(refused, ".stale details")
    assert THEIRS[model][1].rstrip("@") in text_of(refused, ".stale > .changes del")
    assert client.post(url, mine).status_code == 200
    assert Event.objects.count() == events
    again = fields_of(refused)
    assert again | {"opened": ""} == mine | {"opened": ""}
    assert client.post(url, again).status_code == 302
    assert Event.objects.filter(reason="Mine.").exists()


@pytest.mark.parametrize("model", THEIRS)
def test_a_form_that_nobody_got_ahead_of_is_saved(client, model):
    _, url, mine = opened(client, model)

    assert client.post(url, mine).status_code == 302


def test_a_mistake_in_the_form_does_not_make_it_stale(client):
    _, url, mine = opened(client, Rule)
    faulty = client.post(url, mine | {"code": "no_such_code", "order": "5"})

    assert client.post(url, fields_of(faulty) | {"code": ""}).status_code == 302


def test_a_mistake_in_a_stale_form_does_not_hide_that_it_is_stale(scenario, client):
    row, url, mine = opened(client, Rule)
    change_behind_the_form(scenario, row)
    refused = client.post(url, mine | {"order": "first", "team": "999", "reason": ""})

    assert "while you had it open" in text_of(refused, ".errorlist")


@pytest.mark.parametrize("stamp", ["", "x", "²:x", f"{'9' * 40}:x"])
def test_a_form_that_does_not_say_what_it_showed_is_refused(client, stamp):
    _, url, mine = opened(client, Team)

    assert "Someone changed" in text_of(client.post(url, mine | {"opened": stamp}), ".errorlist")


@pytest.mark.parametrize("model", [Pipeline, Dependency])
def test_a_hold_is_no_conflict_since_a_save_leaves_it(client, engineer, model):
    row, url, mine = opened(client, model)
    hold(engineer, row, reason="Migration.")

    assert client.post(url, mine).status_code == 302


def test_a_stale_form_does_not_bring_back_a_removed_pipeline(client):
    pipeline, url, mine = opened(client, Pipeline)
    remove_pipeline(COMMAND_LINE, pipeline, reason="Done with.")

    assert "command line removed the pipeline" in text_of(client.post(url, mine), ".stale")
    assert Pipeline.objects.get().removed


def test_a_typed_password_is_asked_for_again_and_never_shown(scenario, client):
    user, url, mine = opened(client, User)
    change_behind_the_form(scenario, user)
    refused = client.post(url, mine | {"new_password": "a long pass phrase"})

    assert "Type it again" in text_of(refused, ".field-new_password")
    assert "pass phrase" not in refused.text


def test_adding_what_someone_has_added_meanwhile_is_refused(client):
    refused = client.post(address(Rule, "add"), {"name": "first", "order": 1, "reason": "Mine."})

    assert "already exists" in text_of(refused, ".errorlist")
    assert Rule.objects.get().order == 100


@pytest.mark.parametrize("model", [Rule, Pipeline])
def test_of_two_saves_at_once_one_is_refused(committed, client, as_, engineer, model):
    _, url, mine = opened(client, model)
    edits = [{"order": n, "text": f'site = "atlas"\nkey = "k{n}"'} for n in (1, 2)]
    saves = [
        lambda browser=browser, edit=edit: browser.post(url, mine | edit).status_code
        for browser, edit in zip([client, as_(engineer)], edits, strict=True)
    ]

    assert sorted(at_once(*saves)) == [200, 302]
    assert Event.objects.filter(reason="Mine.").count() == 1
