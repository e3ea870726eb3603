import pytest
from django.contrib import admin
from django.urls import reverse

from jobs.accounts import tokens
from jobs.accounts.models import Team, User
from jobs.models import Alert, Channel, Decision, Dependency, Event, Message, Pipeline, Rule, Site
from repair.actions.repair import repair
from repair.actions.review import review
from tests.support.pages import form_data, text_of
from tests.support.scenario import town

pytestmark = pytest.mark.usefixtures("watching")


EDITABLE = {Site, Pipeline, Dependency, User, Team, Rule, Channel}
MODELS = list(admin.site._registry)


@pytest.fixture
def client(scenario, as_, engineer, reviewer):
    repair(engineer, scenario.conflict(), values={"title": "New"}, rerun=None, reason="Edit.")
    scenario.apply("gated", gates=["source"])
    scenario.add(town(3), pipeline="gated")
    scenario.run()
    review(reviewer, scenario.job(3), Decision.APPROVE)
    scenario.configure(team={"seo": {}}, rule={"first": {"team": "seo"}})
    scenario.configure(channel={"ops": {"kind": "email", "to": ["ops@team.example"]}})
    alert = Alert.objects.create(key="workers", kind="no_worker", message="No worker runs.")
    Message.objects.create(channel=Channel.objects.get(), alert=alert, type="alert", data={})
    tokens.issue(engineer.user)
    return as_(engineer)


def address(model, view, *arguments):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}", args=arguments)


def edit(client, row, **changes):
    url = address(type(row), "change", row.pk)
    return client.post(url, form_data(client.get(url), "#content-main form") | changes)


@pytest.mark.parametrize("model", MODELS)
def test_everything_can_be_read_and_searched(client, model):
    pk = model.objects.earliest("pk").pk

    for url in [address(model, "change", pk), address(model, "history", pk)]:
        assert client.get(url).status_code == 200
    for word in ["", "Ashford", "2"]:
        assert client.get(address(model, "changelist"), {"q": word}).status_code == 200


@pytest.mark.parametrize("model", MODELS)
def test_nothing_can_be_deleted_and_no_state_or_evidence_edited(client, model):
    pk = model.objects.earliest("pk").pk

    assert client.post(address(model, "delete", pk), {"post": "yes"}).status_code == 403
    if model not in EDITABLE:
        assert client.post(address(model, "change", pk), {"state": "completed"}).status_code == 403
        assert client.post(address(model, "add")).status_code == 403


def test_editing_a_pipeline_makes_a_version_with_its_author_and_reason(client):
    pipeline = Pipeline.objects.get(name="towns")
    response = edit(client, pipeline, text='site = "atlas"\nkey = "region"', reason="New key.")

    assert response.status_code == 302
    version = Pipeline.objects.get(name="towns").current
    assert (version.number, version.author, version.reason) == (2, "engineer", "New key.")
    assert "New key." in text_of(client.get(address(Pipeline, "history", pipeline.pk)), "#content")


def test_a_faulty_definition_is_explained_and_kept_in_the_form(client):
    response = edit(
        client, Pipeline.objects.get(name="towns"), text='site = "atlas"\nkye = "x"', reason="x"
    )

    assert "Did you mean “key”?" in text_of(response, ".errorlist")
    assert "kye" in form_data(response, "#content-main form")["text"]
    assert Pipeline.objects.get(name="towns").current.number == 1


def test_a_site_can_be_added(client):
    text = 'kind = "static"\nbase_url = "https://new.example"\nfolder = "new"'
    client.post(address(Site, "add"), {"name": "new", "text": text, "reason": "Launch."})

    assert Site.objects.get(name="new").history.get().history_user.username == "engineer"
    assert Event.objects.filter(subject="site new").count() == 1


def test_a_user_is_added_with_roles_and_the_log_holds_no_password(client):
    data = {
        "username": "new",
        "is_active": "on",
        "roles": ["editor", "reviewer"],
        "reason": "Hired.",
    }
    client.post(address(User, "add"), data | {"new_password": "a long pass phrase"})
    user = User.objects.get(username="new")
    assert (user.roles, user.check_password("a long pass phrase")) == (["editor", "reviewer"], True)

    edit(client, user, new_password="another pass phrase", reason="Forgot it.")
    assert User.objects.get(username="new").check_password("another pass phrase")
    assert "pass phrase" not in str(list(Event.objects.values()))


def test_an_engineer_cannot_lock_themselves_out(client, engineer):
    response = edit(client, engineer.user, roles=["viewer"], reason="Oops.")

    assert "lock yourself out" in text_of(response, ".errorlist")


@pytest.mark.parametrize("model", [Dependency, Pipeline])
def test_a_hold_asks_for_its_reason(client, model):
    url = address(model, "changelist")
    choice = {"action": "hold", "_selected_action": model.objects.earliest("pk").pk}
    asking = client.post(url, choice)
    assert model.objects.earliest("pk").held_at is None

    client.post(url, form_data(asking, "#content form") | {"reason": "Migration."})
    assert model.objects.earliest("pk").hold_reason == "Migration."


def test_a_rule_is_edited_through_its_action(client):
    edit(
        client, Rule.objects.get(), code="url_conflict", editable="path, title", reason="Narrower."
    )

    rule = Rule.objects.get()
    assert (rule.code, rule.fields, rule.team.name) == ("url_conflict", ["path", "title"], "seo")
    assert rule.history.latest("history_id").history_change_reason == "Narrower."
