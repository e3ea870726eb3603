"""Checking a fix first, suggestions, and the ways out other than editing a field."""

import csv
import io

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from jobs.engine.preview import preview
from jobs.errors import Conflict, NotAllowed, Refusal
from jobs.models import Override, State
from jobs.planning.plan import Plan
from repair.actions.abandon import abandon
from repair.actions.comment import comment
from repair.actions.edit_pipeline import Edit, edit_pipeline, effect_of
from repair.actions.overrides import with_edits
from repair.actions.pause import pause
from repair.actions.repair import repair
from repair.actions.resume import resume
from repair.actions.revise import revise
from repair.actions.take_url import take_url
from repair.actions.undo import undo
from repair.actions.waive import waive
from repair.forms.suggestions import suggestions_for
from tests.support.pages import form_data, parse, text_of
from tests.support.scenario import town, with_step

pytestmark = pytest.mark.either_database


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ({}, ["url_conflict"]),
        ({"path": "/new/"}, []),
        ({"name": "Staines"}, []),
        ({"region": "Kent", "path": "/new/"}, ["duplicate_content"]),
        (
            {"region": "", "title": "{{ x }}"},
            ["missing_field", "leftover_template", "url_conflict"],
        ),
    ],
)
def test_the_check_says_what_the_run_then_finds_and_stores_nothing(scenario, editor, values, codes):
    job = scenario.conflict()
    with CaptureQueriesContext(connection) as queries:
        result = preview(with_edits(Plan.load(job), values, []))
    assert [problem.code for problem in result.problems] == codes
    assert all(query["sql"].startswith("SELECT") for query in queries)

    repair(editor, job, values=values, reason="Fix.")
    scenario.run()
    job = scenario.job(2)
    assert (job.failure.code if job.failure else job.page.url) == (
        codes[0] if codes else result.content.url
    )


def test_the_check_runs_no_step_that_is_slow_or_has_effects_and_says_so(scenario, script):
    scenario.apply(steps=with_step("scripted"))
    job = scenario.conflict()
    script.append(AssertionError("It ran."))
    result = preview(with_edits(Plan.load(job), {"path": "/new/"}, []))

    assert (result.passes, [step.name for step in result.unchecked], len(script)) == (
        True,
        ["scripted"],
        1,
    )


@pytest.mark.parametrize(
    ("pipeline", "row", "wording"),
    [
        ({}, town(2, "Ashford", "Surrey"), "/ashford-surrey/"),
        (
            {"limits": {"description": {"max": 16}}},
            town(2, description="A town on the Stour"),
            "A town on the…",
        ),
        ({}, town(2, region="{{ countty }}", county="Kent"), "Kent"),
    ],
)
def test_a_suggestion_makes_the_job_pass(scenario, editor, pipeline, row, wording):
    scenario.apply(**pipeline)
    job = scenario.run(town(1, "Ashford"), row)
    [fix] = suggestions_for(Plan.load(job))
    assert fix.wording == wording

    value = (
        scenario.fields(2)[fix.field].replace(fix.passage, fix.wording)
        if fix.passage
        else fix.wording
    )
    repair(editor, job, values={fix.field: value}, reason="As suggested.")
    assert scenario.run(row).state == State.COMPLETED


def test_a_page_can_be_given_the_url_of_a_live_lesser_one(scenario, editor):
    scenario.run(town(1, "Ashford"), town(3, "Ashford", "Devon"))
    take_url(editor, scenario.run(town(2, "Ashford", "Surrey")), reason="The bigger town.")
    scenario.run()

    assert "in Surrey." in scenario.html("/ashford/")
    assert "in Kent." in scenario.html("/ashford-kent/")
    assert scenario.job(3).failure.message == "Its URL is already used by “Ashford” (Surrey)."
    assert (scenario.sitemap(), scenario.breaches()) == (["/ashford-kent/", "/ashford/"], [])


def test_only_a_lead_can_move_a_page_that_is_in_greater_demand(scenario, editor, lead):
    job = scenario.run(town(1, "Ashford", demand="90"), town(2, "Ashford", "Surrey", demand="10"))
    with pytest.raises(NotAllowed, match="greater demand"):
        take_url(editor, job, reason="Mine.")
    assert scenario.job(1).state == State.COMPLETED

    take_url(lead, job, reason="We are moving there.")
    assert scenario.job(1).state == State.QUEUED


def test_taking_a_url_never_publishes_abandoned_work(scenario, editor):
    job = scenario.conflict()
    abandon(editor, scenario.run(town(1, "Ashford", "")), reason="A bad import.")

    with pytest.raises(Refusal, match="was abandoned"):
        take_url(editor, job, reason="Mine.")


def test_a_lead_mends_a_mistyped_variable_sees_the_effect_and_saves(scenario, lead, as_):
    scenario.apply(templates={"title": "{{ name }}", "body": "Regoin: {{ regoin }}"})
    job = scenario.run(town(1, "Deal", ""), town(2, "Dover"), town(3, "Dover", "Essex"))
    client = as_(lead)
    link = parse(client.get(job.get_absolute_url())).css_first("#template-fix a")
    assert link.text().startswith("Use “region” in the template")

    sent = form_data(client.get(link.attrs["href"]), "main form")
    tried = client.post(link.attrs["href"], sent | {"do": "try"})
    assert "1 of 3 would pass." in text_of(tried)
    assert scenario.job(1).pipeline.current.number == 1

    assert (
        client.post(link.attrs["href"], sent | {"do": "save", "reason": "A typo."}).url
        == job.get_absolute_url()
    )
    version = scenario.job(1).pipeline.current
    assert (version.author, version.definition["templates"]["body"]) == (
        "lead",
        "Regoin: {{ region }}",
    )


def test_an_edit_of_a_pipeline_is_checked_and_cannot_overwrite_anothers(scenario, lead):
    pipeline = scenario.apply()
    with pytest.raises(Refusal, match="not valid Liquid"):
        effect_of(lead, pipeline, Edit(templates={"title": "{% if %}"}))
    edit_pipeline(lead, pipeline, Edit(required=["name"]), reason="Less.", version=1)

    with pytest.raises(Conflict, match="lead saved version 2"):
        edit_pipeline(lead, pipeline, Edit(required=[]), reason="None.", version=1)


def test_a_waiver_holds_for_one_check_one_job_and_the_value_waived(scenario, editor):
    scenario.apply(limits={"title": {"max": 3}}, waivable=["too_long"])
    job = scenario.run(town(1, "Deal", ""))
    with pytest.raises(Refusal, match="does not allow"):
        waive(editor, job, code="missing_field", field="region", reason="No matter.")
    waive(editor, job, code="too_long", field="title", reason="It is its name.")
    scenario.run()
    assert [problem["code"] for problem in scenario.job(1).failure.problems] == ["missing_field"]

    assert scenario.run(town(1, "Dover")).failure.code == "too_long"
    assert scenario.run(town(1, "Deal")).state == State.COMPLETED
    assert scenario.run(town(1, "Deal", "Essex")).failure.code == "too_long"


def test_a_waiver_ends_when_the_pipeline_no_longer_allows_it(scenario, editor):
    scenario.apply(limits={"title": {"max": 3}}, waivable=["too_long"])
    waive(editor, scenario.run(town(1)), code="too_long", field="title", reason="Fine.")
    scenario.apply(limits={"title": {"max": 3}})

    assert scenario.run(town(1)).failure.code == "too_long"


def test_undoing_goes_back_one_edit_at_a_time_and_is_itself_a_change(scenario, editor):
    job = scenario.conflict()
    for title in ("One", "Two"):
        repair(editor, job, values={"title": title}, rerun=None, reason="Edit.")
    first, second = job.events.filter(action="edited").order_by("id")
    with pytest.raises(Refusal, match="changed again since"):
        undo(editor, job, event=first.pk, reason="No.")

    assert undo(editor, job, event=second.pk, reason="No.").page.title == "One"
    assert undo(editor, job, event=first.pk, reason="No.").page.title == "Ashford"
    assert (Override.objects.count(), job.events.filter(action="edited").count()) == (0, 4)


def test_an_override_on_a_live_page_can_be_undone_in_a_new_job(scenario, editor):
    first = revise(editor, scenario.run(town(1, "Ashford")), reason="Edit.")
    old = repair(editor, first, values={"path": "/oops/", "title": "Mine"}, reason="Fix.")
    scenario.run()
    job = revise(editor, old, reason="The title was wrong.")
    with pytest.raises(Refusal, match="open job already"):
        revise(editor, old, reason="Twice.")
    undo(editor, job, event=old.events.get(action="edited").pk, reason="Back.")
    resume(editor, job, reason="Go.")
    scenario.run()

    assert "<title>Ashford</title>" in scenario.html("/ashford/")
    assert (scenario.sitemap(), scenario.breaches()) == (["/ashford/"], [])


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\uff1d1", "'quoted"])
def test_no_cell_of_the_export_can_become_a_formula(scenario, editor, as_, text):
    job = repair(
        editor, scenario.conflict(), values={"title": text, "body": f"  {text}"}, reason=text
    )
    comment(editor, job, text='Fine, "really"\nSecond line')
    export = as_(editor).get("/audit/export/?actor=editor")
    rows = list(csv.DictReader(io.StringIO(b"".join(export.streaming_content).decode("utf-8-sig"))))

    assert [row["action"] for row in rows] == ["commented", "rerun", "edited", "edited"]
    assert rows[0]["reason"] == 'Fine, "really"\nSecond line'
    assert [rows[2][name] for name in ("subject", "reason", "new")] == [f"'{text}"] * 3
    assert not any(cell.lstrip()[:1] in set("=+-@\uff1d") for row in rows for cell in row.values())


@pytest.mark.parametrize(
    ("query", "lines"),
    [
        ("actor=editor", 2),
        ("action=edited", 1),
        ("q=moved", 2),
        ("until=2000-01-01", 0),
        ("since=x&actor=editor", 2),
    ],
)
def test_the_audit_log_can_be_filtered(scenario, editor, as_, query, lines):
    repair(editor, scenario.conflict(), values={"region": "Sussex"}, reason="It moved.")

    assert len(parse(as_(editor).get(f"/audit/?{query}")).css(".logged")) == lines


def test_taking_a_url_never_sends_a_colleagues_unfinished_edit(scenario, editor, lead):
    job = scenario.conflict()
    repair(
        lead,
        revise(lead, scenario.job(1), reason="Edit."),
        values={"body": "Half"},
        rerun=None,
        reason="Edit.",
    )

    with pytest.raises(Refusal, match="has stopped the other page's job"):
        take_url(editor, job, reason="Mine.")


def test_a_url_that_is_no_longer_waited_for_redirects_as_usual(scenario, editor):
    job = take_url(editor, scenario.conflict(), reason="Mine.")
    pause(editor, repair(editor, job, values={"path": "/other/"}, reason="Or not."), reason="Wait.")
    scenario.run()

    assert "/ashford-kent/" in scenario.html("/ashford/")
    assert not job.page.reservations.exists()


def test_an_old_address_is_given_away_only_by_someone_who_may_change_its_page(
    scenario, editor, lead
):
    moving = revise(lead, scenario.run(town(1, "Ashford")), reason="Move.")
    repair(lead, moving, values={"path": "/money/ashford/"}, reason="Move.")
    scenario.run()
    job = scenario.run(town(2, "Ashford", "Surrey"))
    scenario.configure(rule={"money": {"path": "/money/*", "person": "lead", "exclusive": True}})
    with pytest.raises(NotAllowed):
        take_url(editor, job, reason="Mine.")

    take_url(lead, job, reason="Theirs.")
    scenario.run()
    assert "in Surrey." in scenario.html("/ashford/")
    assert scenario.job(1).events.latest("id").action == "redirect_ended"


def test_a_waiver_is_for_the_value_that_its_record_describes(scenario, editor):
    scenario.apply(limits={"title": {"max": 3}}, waivable=["too_long"])
    job = repair(
        editor, scenario.run(town(1)), values={"title": "x" * 900}, rerun=None, reason="Sly."
    )

    with pytest.raises(Refusal, match="has changed since"):
        waive(editor, job, code="too_long", field="title", reason="Only just over.")


def test_saving_templates_after_a_conflict_keeps_the_colleagues_change(scenario, lead, as_):
    pipeline, client = scenario.apply(), as_(lead)
    sent = form_data(client.get("/pipelines/towns/"), "main form")
    edit_pipeline(lead, pipeline, Edit(required=["name"]), reason="Theirs.")
    refused = client.post(
        "/pipelines/towns/", sent | {"template-title": "Mine", "reason": "x", "do": "save"}
    )
    client.post("/pipelines/towns/", form_data(refused, "main form") | {"do": "save"})

    saved = pipeline.versions.get(number=3).definition
    assert (refused.status_code, saved["templates"]["title"], saved["required"]) == (
        409,
        "Mine",
        ["name"],
    )
