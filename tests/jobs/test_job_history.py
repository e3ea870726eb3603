"""Whatever changes a tracked field of a job leaves a history row and an event."""

import ast
from datetime import timedelta

import pytest
import time_machine
from django.db import transaction

from jobs.accounts.models import User
from jobs.engine.ageing import reprioritise
from jobs.engine.locks import lock_job
from jobs.engine.tracking import TRACKED
from jobs.engine.transitions import recorded, store
from jobs.models import Action, Job, Message, Priority
from repair.actions.claim import claim
from repair.actions.propose import propose
from repair.actions.repair import repair
from repair.actions.set_contract import set_contract
from repair.actions.undo import undo
from repair.actions.waive import waive
from repair.alerts.notifications import gather_news
from repair.alerts.wording import DIGEST
from tests.support.installation import ROOT
from tests.support.pages import text_of
from tests.support.scenario import town


@pytest.fixture
def job(scenario):
    return scenario.run(town(1, region=""))


def rows(job):
    """The author and the reason of each change since the job was opened."""
    changed = job.history.filter(history_type="~").order_by("history_id")
    return list(changed.values_list("history_user__username", "history_change_reason"))


def told(job, field):
    return [
        (event.action, event.actor, change["old"], change["new"])
        for event in job.events.order_by("id")
        for change in event.changes
        if change["field"] == field
    ]


def route_to(scenario, name, **rule):
    scenario.configure(rule={"regions": {"person": name, **rule}})
    scenario.run()


def test_a_changed_rule_gives_a_new_owner_on_the_record(scenario, job, editor, colleague, as_):
    route_to(scenario, "editor")
    route_to(scenario, "colleague")
    route_to(scenario, "colleague", active=False)

    assert told(job, "owner") == [
        ("owner_changed", "system", None, "editor"),
        ("owner_changed", "system", "editor", "colleague"),
        ("owner_changed", "system", "colleague", None),
    ]
    assert rows(job) == [
        (None, "The rule regions names editor."),
        (None, "The rule regions names colleague."),
        (None, "No rule or assignment names an active owner now."),
    ]
    timeline = text_of(as_(editor).get(job.get_absolute_url()), ".timeline")
    assert "system changed the owner" in timeline


def test_a_failure_that_a_rule_routes_records_its_owner(scenario, editor):
    route_to(scenario, "editor")
    job = scenario.run(town(1, region=""))

    assert told(job, "owner") == [("owner_changed", "system", None, "editor")]
    assert job.history.latest().owner == editor.user


def test_a_job_that_nobody_changes_has_only_its_first_row(scenario):
    assert scenario.run(town(1)).history.count() == 1


def test_waiting_raises_the_priority_on_the_record(job):
    with time_machine.travel(timedelta(days=400)):
        reprioritise()

    assert told(job, "priority") == [("reprioritised", "system", "normal", "urgent")]
    assert rows(job) == [(None, "It has waited 400 days.")]


def test_a_contracts_event_gives_each_change_once_with_the_value_it_replaced(
    scenario, job, editor, lead
):
    route_to(scenario, "editor")
    terms = {"owner": "lead", "priority": "high", "gates": ["source"], "goal": "Sell."}
    set_contract(lead, job, terms, reason="Mine.")

    assert told(job, "owner")[1:] == [("contract_changed", "lead", "editor", "lead")]
    assert told(job, "priority") == [("contract_changed", "lead", "normal", "high")]
    assert told(job, "gates") == [("contract_changed", "lead", [], ["source"])]
    assert told(job, "goal") == [("contract_changed", "lead", "", "Sell.")]
    assert rows(job)[1:] == [("lead", "Mine.")]


def test_a_priority_that_follows_from_a_term_is_in_the_same_event(job, editor):
    set_contract(editor, job, {"kind": "cosmetic"}, reason="Only looks.")

    assert told(job, "priority") == [("contract_changed", "editor", "normal", "low")]


def test_a_priority_other_than_the_one_asked_for_has_its_own_event(job, lead):
    Job.objects.update(escalations=2)
    set_contract(lead, job, {"priority": "low"}, reason="Later.")

    assert [(action, new) for action, _, _, new in told(job, "priority")] == [
        ("contract_changed", "low"),
        ("reprioritised", "high"),
    ]
    assert rows(job) == [("lead", "Later.")]


def test_a_proposals_terms_are_in_its_authors_name(scenario, editor):
    job = propose(editor, scenario.apply(), title="Tides", terms={"owner": "editor"})

    assert rows(job) == [("editor", "Proposed the job.")]
    assert [event.action for event in job.events.all()] == ["proposed"]


def test_a_waiver_is_told_once_and_without_its_digest(scenario, editor):
    scenario.apply(limits={"title": {"max": 3}}, waivable=["too_long"])
    job = waive(editor, scenario.run(town(1)), code="too_long", field="title", reason="A name.")

    assert rows(job) == [("editor", "A name.")]
    assert len(told(job, "waived_too_long")) == 1
    assert job.waivers[0][2] not in str(list(job.events.values()))


def test_a_pipelines_new_gate_is_not_put_down_to_whoever_acts_next(scenario, job, editor):
    scenario.apply(gates=["source"])
    claim(editor, job)

    assert told(job, "gates") == [("gates_changed", "system", [], ["source"])]
    assert [author for author, _ in rows(job)] == [None]


def test_nor_is_it_put_down_to_whoever_changes_the_contract_next(scenario, job, editor):
    scenario.apply(gates=["source"])
    set_contract(editor, job, {"goal": "Sell."}, reason="Clearer.")

    assert told(job, "gates") == [("gates_changed", "system", [], ["source"])]


def test_an_edit_that_adds_a_gate_reads_plainly_and_can_be_undone(scenario, job, editor, as_):
    scenario.apply(sensitive=["region"])
    repair(editor, job, values={"region": "Fife"}, reason="From the atlas.")
    timeline = text_of(as_(editor).get(job.get_absolute_url()), ".timeline")

    assert "Not published before Sensitive change review" in timeline
    assert timeline.count("From the atlas.") == 1
    undo(editor, job, event=job.events.get(action="edited").pk, reason="Wrong.")
    assert not job.page.overrides.exists()


def test_a_column_named_priority_is_not_taken_for_the_jobs_own(scenario, job):
    scenario.add(town(1, region="", kind="cosmetic", priority="low"))

    assert told(job, "priority") == [
        ("source_changed", "command line", None, "low"),
        ("reprioritised", "system", "normal", "low"),
    ]


@pytest.mark.parametrize("name", TRACKED)
@pytest.mark.parametrize("load", [lock_job, lambda job: Job.objects.get(pk=job.pk)])
def test_storing_notices_any_tracked_field_once(scenario, job, editor, name, load):
    values = {
        "page": scenario.run(town(2)).page,
        "pipeline": scenario.apply("other"),
        "terms": {"goal": "Sell."},
        "gates": ["source"],
        "waivers": [["too_long", "title", "digest"]],
        "priority": Priority.LOW,
        "owner": editor.user,
    }
    before = job.events.count()
    with transaction.atomic():
        job = load(job)
        setattr(job, name, values[name])
        store(job)
        store(job)

    assert (len(rows(job)), job.events.count()) == (1, before + 1)
    assert getattr(job.history.latest(), name) == values[name]
    assert len(job.events.latest("id").changes) == 1


def test_a_term_changed_in_passing_is_in_the_name_of_whoever_acted(job, editor):
    with transaction.atomic():
        job = lock_job(job)
        with recorded(job, Action.COMMENTED, editor, reason="Noted."):
            job.terms["notes"] = "Ring them."

    assert told(job, "notes") == [("contract_changed", "editor", None, "Ring them.")]
    assert rows(job) == [("editor", "Noted.")]


@pytest.mark.parametrize(
    ("choices", "already_stopped", "news"),
    [
        (["handed", "mine"], True, ["“Town 1” is now yours. The rule regions names editor."]),
        (["handed"], False, ["“Town 1” is now yours. The rule regions names editor."]),
        (
            ["handed", "mine"],
            False,
            ["“Town 1” has stopped. “Region” is empty, and the page needs it."],
        ),
        (["mine"], True, []),
    ],
)
def test_someone_whom_a_rule_makes_owner_hears_of_it_once_if_they_chose_to(
    scenario, smtp, editor, choices, already_stopped, news
):
    User.objects.update(email="editor@team.example", mail=choices)
    gather_news()
    if already_stopped:
        scenario.run(town(1, region=""))
        gather_news()
    route_to(scenario, "editor")
    scenario.run(town(1, region=""))
    gather_news()

    messages = Message.objects.filter(user=editor.user, type=DIGEST)
    assert [line for each in messages for line, _ in each.data["lines"]] == news


def test_a_stored_job_refuses_an_ordinary_save(job):
    with pytest.raises(TypeError, match="transitions"):
        job.save()


def writes_past_the_history(source):
    """The calls that could write a job's tracked fields with no history, as text."""
    tracked = {*TRACKED, *TRACKED.values()}
    for call in ast.walk(ast.parse(source)):
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
            continue
        on, method = ast.unparse(call.func.value), call.func.attr
        names = {keyword.arg for keyword in call.keywords}
        if on == "sets":
            found = method == "change" and ast.unparse(call.args[0]).lower().endswith("job")
        elif method in ("update", "update_or_create"):
            found = names & tracked or (None in names and "job" in on.lower())
        else:
            found = method in ("bulk_update", "bulk_create", "create", "save_base") and (
                on.endswith(("Job.objects", "jobs", "job"))
            )
        if found:
            yield ast.unparse(call)


@pytest.mark.parametrize(
    "line",
    [
        "queue.in_repair().update(owner=None)",
        "Job.objects.filter(pk=1).update(**values)",
        "Job.objects.bulk_update(jobs, ['priority'])",
        "sets.change(self.job, ['owner'])",
    ],
)
def test_the_guard_below_knows_the_ways_round(line):
    assert list(writes_past_the_history(line)) == [line]


def test_no_code_but_store_writes_a_jobs_tracked_fields():
    found = {
        (str(path.relative_to(ROOT)), call)
        for package in ("config", "jobs", "repair")
        for path in (ROOT / package).rglob("*.py")
        if path.parent.name != "migrations"  # They cannot call it, and write their own history.
        for call in writes_past_the_history(path.read_text())
    }

    assert found == {
        ("jobs/engine/transitions.py", "sets.change(job, (unsaved := job.unsaved(COLUMNS)))"),
        ("jobs/publishing/adoption.py", "measured.update(page=page)"),  # Measurements, not jobs.
    }
