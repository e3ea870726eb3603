"""What an action declares is true, and is all that its route, command and button need."""

from io import StringIO

import pytest
from django.core.management import call_command
from django.db.models import F, Sum

from jobs.accounts.roles import Ability
from jobs.engine.transitions import recorded
from jobs.errors import NotAllowed
from jobs.models import Action, Event, Job
from repair.actions import declaration
from repair.actions.base import changing, checked_reason
from repair.actions.declaration import Button, Reason, Version, job_action, job_actions
from repair.management.job_command import command_for
from tests.repair.entry_points import NEXT_WEEK
from tests.repair.test_same_answer_everywhere import prepare
from tests.support.pages import form_data

WHY = {"reason": "Because."}
# The job that each is tried on, and its arguments besides a reason.
TRIED = {
    "accept": ("proposed", {}),
    "ask_model": ("stuck", {"ask": "explain"}),
    "comment": ("stuck", {"text": "Hello."}),
    "dismiss": ("found faulty", {"code": "unexpected_noindex"}),
    "hand_over": ("stuck", {"to": "colleague"}),
    "make_canonical": ("duplicate", {}),
    "pick_up": ("set aside", {}),
    "release": ("claimed", {}),
    "resolve": ("in the inventory", {"choice": "overwrite"}),
    "resume": ("paused", {}),
    "roll_back": ("updated", {}),
    "set_contract": ("stuck", {"terms": {"goal": "Inform."}}),
    "settle": ("disputed", {"winner": "ours"}),
    "settle_gone": ("gone", {"fate": "keep"}),
    "snooze": ("stuck", {"until": NEXT_WEEK}),
    "stop_waiting": ("running elsewhere", {}),
    "unblock": ("blocked", {}),
    "waive": ("too long", {"code": "too_long", "field": "title"}),
    "accept_replacement": ("with a thread", {}),
    "reopen_thread": ("with a resolved thread", {}),
    "reply": ("with a thread", {"text": "Yes."}),
    "resolve_thread": ("with a thread", {}),
    "start_thread": ("stuck", {"field": "title", "text": "Vague."}),
    "take": ("with a suggestion", {}),
    "undo": ("edited", {}),
    **dict.fromkeys(["recheck", "restore", "revise", "unlist", "withdraw"], ("live", {})),
}


def times_raised():
    return Job.objects.aggregate(n=Sum(F("version") - 1))["n"]


@pytest.mark.parametrize("name", job_actions())
def test_it_needs_its_ability_logs_its_event_and_raises_the_version_as_declared(
    scenario, viewer, lead, colleague, name
):
    action, (kind, arguments) = job_actions()[name], TRIED.get(name, ("stuck", {}))
    job = prepare(scenario, kind, colleague)
    if name == "restore":
        job_actions()["unlist"](colleague, job, **WHY)
    known = {
        "event": job.events.latest("id").pk,
        "thread": getattr(job.threads.last(), "pk", 0),
        "suggestion": getattr(job.suggestions.last(), "pk", 0),
    }
    before = times_raised()

    with pytest.raises(NotAllowed, match=action.ability.value):
        action.perform(viewer, job, WHY | known | arguments)
    action.perform(lead, job, WHY | known | arguments)

    assert Event.objects.filter(actor="lead", action=action.event).exists()
    assert (times_raised() > before) == action.raises_version


@pytest.fixture
def shelve(monkeypatch):
    """An action that no other code knows of."""
    monkeypatch.setattr(declaration, "_declared", dict(job_actions()))
    job_actions.cache_clear()

    @job_action(
        Ability.MANAGE,
        Action.PAUSED,
        raises_version=True,
        button=Button("Shelve", "For a rainy day.", when=lambda job: job.in_repair),
        said="It is on the shelf.",
    )
    def shelve(actor, job, *, reason: Reason, shelf: int = 1, version: Version = None):
        """Put a job on a shelf."""
        with changing(job, actor, version) as job:
            reason = f"{checked_reason(reason)} ({shelf})"
            with recorded(job, Action.PAUSED, actor, reason=reason):
                job.pause()
        return job

    yield shelve
    job_actions.cache_clear()


def test_a_new_action_has_its_button_for_those_who_may_press_it(
    scenario, shelve, lead, editor, as_
):
    address = scenario.conflict().get_absolute_url()
    screen = as_(lead).get(address)
    assert b'value="shelve"' in screen.content
    assert b'value="shelve"' not in as_(editor).get(address).content

    after = as_(lead).post(
        address, form_data(screen, "#repair") | WHY | {"do": "shelve"}, follow=True
    )

    assert b"It is on the shelf." in after.content
    assert b'value="shelve"' not in after.content
    assert scenario.job(2).events.latest("id").reason == "Because. (1)"


def test_a_new_action_has_an_option_for_each_argument(scenario, shelve, lead):
    job, command = scenario.conflict(), command_for(shelve)()

    call_command(command, job.pk, "--shelf=3", "--reason=Later.", "--as=lead", stdout=StringIO())

    assert command.help == "Put a job on a shelf."
    assert job.events.latest("id").reason == "Later. (3)"


def test_each_action_with_a_route_is_in_the_schema_with_its_arguments(db, client):
    schema = client.get("/api/v1/openapi.json").json()
    for action in filter(lambda each: each.route, job_actions().values()):
        operation = schema["paths"][f"/api/v1/jobs/{{job_id}}/{action.route}"]["post"]
        body = operation.get("requestBody", {}).get("content", {}).get("application/json")
        model = (
            schema["components"]["schemas"][body["schema"]["$ref"].split("/")[-1]] if body else {}
        )

        assert list(model.get("properties", [])) == list(action.arguments.model_fields)


@pytest.mark.parametrize(
    "button", ["shelve", "repair", "undo", "undo:x", "resolve:flip", "waive:x"]
)
def test_a_button_that_names_no_action_or_lacks_an_argument_changes_nothing(
    scenario, editor, as_, button
):
    job = scenario.conflict()

    answer = as_(editor).post(job.get_absolute_url(), WHY | {"do": button, "version": job.version})

    assert (answer.status_code, scenario.job(2).version) == (422, job.version)
    assert b"Choose one of the buttons." in answer.content
