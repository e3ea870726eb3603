"""Every action, as every role, through every door that offers it."""

import pkgutil
from contextlib import suppress
from functools import partial
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import transaction
from django.urls import reverse

from jobs.accounts import tokens
from jobs.accounts.roles import Role
from jobs.engine.plan import Plan
from jobs.models import Alert, Batch, Event
from jobs.pipelines import toml
from repair import actions
from repair.actions.block import block
from repair.actions.claim import claim
from repair.actions.pause import pause
from repair.actions.propose import propose
from repair.actions.repair import repair
from tests.repair.doors import CASES, ENGINEERS, SEARCH, SHOP, WHY
from tests.support.batches import started
from tests.support.pages import form_data
from tests.support.world import town

pytestmark = pytest.mark.database("sqlite")

# These have no door of their own: `apply` and the admin's forms call them.
THROUGH_APPLY = {
    "save_channel",
    "save_limits",
    "save_pipeline",
    "save_rule",
    "save_site",
    "save_team",
}
HELPERS = {"base", "overrides", "terms"}


def prepare(world, kind, colleague):
    gates = ["source"] * (kind == "at a gate")
    world.apply(
        gates=gates,
        limits={"title": {"max": 2 if kind == "too long" else 60}},
        waivable=["too_long"],
        model={"url": "https://model.example", "name": "m"},
    )
    stuck = world.conflict()
    prepared = {
        "live": lambda: world.job(1),
        "at a gate": lambda: world.job(1),
        "blocked": lambda: block(colleague, stuck, **WHY),
        "paused": lambda: pause(colleague, stuck, **WHY),
        "claimed": lambda: claim(colleague, stuck),
        "edited": lambda: repair(colleague, stuck, values={"title": "x"}, rerun=None, **WHY),
        "duplicate": lambda: world.run(town(3, "Ashford")),
        "updated": lambda: world.run(town(1, "Ashford", "Fife")),
        "in the inventory": world.conflict_with_a_post,
        "elsewhere": lambda: (
            world.configure(site={"shop": SHOP}, pipeline={"feeds": {"site": "shop"}}) or stuck
        ),
        "in a batch": lambda: started(colleague, "pause").items.get().job,
        "found faulty": lambda: (
            world.tamper("/ashford/", "index, follow", "noindex")
            or (world.recheck() and world.job(1))
        ),
        "with a suggestion": lambda: (
            stuck.suggestions.create(
                ask="fix", asked_by=colleague.user, values={"title": "x"}, usage={"model": "m"}
            ).job
        ),
        "proposed": lambda: propose(colleague, stuck.pipeline, title="x", terms={}),
    }
    return prepared.get(kind, lambda: stuck)()


def fill_in(known, value):
    if isinstance(value, dict):
        return {key: fill_in(known, item) for key, item in value.items()}
    for mark, real in known.items() if isinstance(value, str) else ():
        value = value.replace(mark, str(real))
    return value


def test_the_table_has_every_action():
    modules = {module.name for module in pkgutil.iter_modules(actions.__path__)}

    assert modules == set(CASES) | THROUGH_APPLY | HELPERS


@pytest.mark.parametrize("name", CASES)
def test_each_role_gets_the_same_answer_at_every_door(world, request, as_, api, colleague, name):
    case = CASES[name]
    actors = {str(role): request.getfixturevalue(role) for role in Role}
    job, token = prepare(world, case.job, colleague), tokens.issue(colleague.user)[0]
    world.table([town(9)]).rename(world.home / "new.csv")
    (world.home / "team.toml").write_text(toml.dumps({"team": {"x": {}}}))
    (world.home / "search.csv").write_text(SEARCH)
    known = {
        "ALERT": Alert.objects.create(key="x", kind="spike").pk,
        "SUGGESTION": job.suggestions.values_list("id", flat=True).first(),
        "{}": job.pk,
        "EDIT": job.events.latest("id").pk,
        "STAMP": Plan.load(job).content_stamp(),
        "PIPELINE": job.pipeline_id,
        "BATCH": Batch.objects.values_list("id", flat=True).first(),
        "PAGE": job.page_id,
        "HOME": world.home,
        "TOKEN": token.start,
    }

    filled = partial(fill_in, known)

    def through_the_api(actor):
        assert api(actor, filled(case.api), **filled(case.body)).status_code in (200, 201, 403, 422)

    def through_a_command(actor):
        with suppress(CommandError):
            call_command(*filled(case.command).split(), f"--as={actor.name}", stdout=StringIO())

    def through_the_console(actor):
        address, typed = map(filled, case.console)
        # Whatever the screen hides from this role, send the form that a lead would get.
        shown = as_(actors["lead"]).get(address)
        form = form_data(shown, "main form[data-draft]") if shown.status_code == 200 else {}
        assert as_(actor).post(address, form | typed).status_code in (302, 403, 422)

    def through_the_admin(actor):
        model, action = case.admin
        row = {"job": job.pk, "pipeline": job.pipeline_id, "token": token.pk}[model]
        address = reverse(f"admin:{'accounts' if model == 'token' else 'jobs'}_{model}_changelist")
        as_(actor).post(address, {"action": action, "_selected_action": row} | WHY)

    def who_succeeds(door):
        for role, actor in actors.items():
            with transaction.atomic():
                door(actor)
                logged = Event.objects.filter(action=case.event, actor=actor.name)
                if (logged if case.event else case.made.objects.filter(author=actor.user)).exists():
                    yield role
                transaction.set_rollback(True)
            world.forget_pipelines()

    doors = [
        (case.api, through_the_api),
        (case.command, through_a_command),
        (case.console, through_the_console),
    ]
    for offered, door in doors:
        assert not offered or set(who_succeeds(door)) == case.allowed, door.__name__
    # The admin's door opens to engineers only, and gives them the same answer as the others.
    assert not case.admin or set(who_succeeds(through_the_admin)) == case.allowed & ENGINEERS
