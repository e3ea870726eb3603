"""Every action, as every role, through every entry point that offers it."""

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
from jobs.models import Alert, Batch, Event
from jobs.pipelines import toml
from jobs.planning.plan import Plan
from repair import actions
from repair.actions.abandon import abandon
from repair.actions.block import block
from repair.actions.claim import claim
from repair.actions.pause import pause
from repair.actions.propose import propose
from repair.actions.repair import repair
from repair.actions.resolve_thread import resolve_thread
from repair.actions.start_thread import start_thread
from tests.repair.entry_points import CASES, ENGINEERS, SEARCH, SHOP, WHY
from tests.support.batches import started
from tests.support.elsewhere import Elsewhere
from tests.support.pages import form_data
from tests.support.scenario import town

# These have no entry point of their own: `apply` and the admin's forms call them.
THROUGH_APPLY = {"save_limits", "save_pipeline"}
HELPERS = {"base", "contract_changes", "declaration", "open_work", "overrides", "set_up"}
# Of `repair`, `upload` and `edit_pipeline`, with tests of their own.
HELPERS |= {"add_image", "returned_rows", "try_pipeline"}
AT_THE_TERMINAL = {"connect", "let_in"}  # They act for whoever runs the command.
SIGNING_IN = {"admit", "second_factor"}  # They take a browser, and have tests of their own.
ONLY_ONES_OWN = {"read_notifications"}  # Everyone may, and it is on no record.
IN_OTHER_MODULES = {"draw_sample", "preview_batch", "reopen_thread", "steer_batch", "upload"}


def prepare(scenario, kind, colleague):
    gates = ["source"] * (kind == "at a gate")
    scenario.apply(
        gates=gates,
        review_sample=1,
        limits={"title": {"max": 2 if kind == "too long" else 60}},
        waivable=["too_long"],
        model={"url": "https://model.example", "name": "m"},
    )
    stuck = scenario.conflict()
    prepared = {
        "live": lambda: scenario.job(1),
        "at a gate": lambda: scenario.job(1),
        "blocked": lambda: block(colleague, stuck, **WHY),
        "paused": lambda: pause(colleague, stuck, **WHY),
        "claimed": lambda: claim(colleague, stuck),
        "edited": lambda: repair(colleague, stuck, values={"title": "x"}, rerun=None, **WHY),
        "set aside": lambda: abandon(colleague, prepared["edited"](), **WHY),
        "disputed": lambda: prepared["edited"]() and scenario.run(town(2, "Staines", "Surrey")),
        "gone": lambda: scenario.run(town(1, "Ashford")) and stuck,
        "duplicate": lambda: scenario.run(town(3, "Ashford")),
        "updated": lambda: scenario.run(town(1, "Ashford", "Fife")),
        "in the inventory": scenario.conflict_with_a_post,
        "elsewhere": lambda: (
            scenario.configure(site={"shop": SHOP}, pipeline={"feeds": {"site": "shop"}}) or stuck
        ),
        "running elsewhere": lambda: Elsewhere(scenario).started(colleague)[0],
        "in a batch": lambda: started(colleague, "pause").items.get().job,
        "found faulty": lambda: (
            scenario.tamper("/ashford/", "index, follow", "noindex")
            or (scenario.recheck() and scenario.job(1))
        ),
        "with a suggestion": lambda: (
            stuck.suggestions.create(
                ask="fix", asked_by=colleague.user, values={"title": "x"}, usage={"model": "m"}
            ).job
        ),
        "with a thread": lambda: start_thread(colleague, stuck, field="title", replacement="x"),
        "with a resolved thread": lambda: resolve_thread(
            colleague, prepared["with a thread"](), thread=stuck.threads.get().pk
        ),
        "with an inherited link": lambda: (
            scenario.page(1).links.create(url="https://atlas.example/gone/", error="Old.") and stuck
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

    assert (
        modules - ONLY_ONES_OWN | IN_OTHER_MODULES
        == set(CASES) | THROUGH_APPLY | AT_THE_TERMINAL | SIGNING_IN | HELPERS
    )


@pytest.mark.parametrize("name", CASES)
@pytest.mark.slow
def test_each_role_gets_the_same_answer_at_every_entry_point(
    scenario, request, as_, api, colleague, name
):
    case = CASES[name]
    actors = {str(role): request.getfixturevalue(role) for role in Role}
    job, token = prepare(scenario, case.job, colleague), tokens.issue(colleague.user)[0]
    scenario.table([town(9)]).rename(scenario.home / "new.csv")
    (scenario.home / "team.toml").write_text(toml.dumps({"team": {"x": {}}}))
    (scenario.home / "search.csv").write_text(SEARCH)
    known = {
        "ALERT": Alert.objects.create(key="x", kind="spike").pk,
        "SUGGESTION": job.suggestions.values_list("id", flat=True).first(),
        "THREAD": job.threads.values_list("id", flat=True).first(),
        "{}": job.pk,
        "EDIT": job.events.latest("id").pk,
        "STAMP": Plan.load(job).content_stamp(),
        "PIPELINE": job.pipeline_id,
        "BATCH": Batch.objects.values_list("id", flat=True).first(),
        "PAGE": job.page_id,
        "HOME": scenario.home,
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
        form = (
            form_data(shown, "main form[data-draft]:not([data-draft^=why])")
            if shown.status_code == 200
            else {}
        )
        assert as_(actor).post(address, form | typed).status_code in (302, 403, 422)

    def through_the_admin(actor):
        model, action = case.admin
        row = {"job": job.pk, "pipeline": job.pipeline_id, "token": token.pk}[model]
        address = reverse(f"admin:{'accounts' if model == 'token' else 'jobs'}_{model}_changelist")
        as_(actor).post(address, {"action": action, "_selected_action": row} | WHY)

    def who_succeeds(entry_point):
        for role, actor in actors.items():
            with transaction.atomic():
                entry_point(actor)
                logged = Event.objects.filter(action=case.event, actor=actor.name)
                if (logged if case.event else case.made.objects.filter(author=actor.user)).exists():
                    yield role
                transaction.set_rollback(True)
            scenario.forget_pipelines()

    entry_points = [
        (case.api, through_the_api),
        (case.command, through_a_command),
        (case.console, through_the_console),
    ]
    for offered, entry_point in entry_points:
        assert not offered or set(who_succeeds(entry_point)) == case.allowed, entry_point.__name__
    # The admin's entry point opens to engineers only, and gives them the same answer as the others.
    assert not case.admin or set(who_succeeds(through_the_admin)) == case.allowed & ENGINEERS
