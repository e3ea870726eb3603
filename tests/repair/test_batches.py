"""What a batch previews, and what it does to each job."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from jobs.errors import Refusal
from jobs.models import Attempt, Batch, Event, Job, Override, Priority, State
from jobs.pipelines import templates
from repair.actions.abandon import abandon
from repair.actions.claim import claim
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.batches.apply_item import CHANGED
from repair.batches.preview import preview_undo
from repair.batches.steer import resume_batch, start_batch
from repair.queries.causes import causes_of
from repair.queries.counting import JobSet
from tests.support.batches import (
    BY_REGION,
    EVERY_JOB,
    checked,
    counts,
    fresh,
    previewed,
    reasons,
    started,
)
from tests.support.scenario import town

WHY = {"reason": "Because."}


@pytest.fixture
def namesakes(scenario):
    """1 is live. 2 to 5 want its URL; 4 reads as 3 does, and 5 has 2's region as well."""
    regions = ["Kent", "Surrey", "Devon", "Devon", "SURREY"]
    scenario.run(*(town(key, "Ashford", region) for key, region in enumerate(regions, 1)))


def test_a_preview_says_what_would_happen_and_changes_nothing(scenario, namesakes, editor):
    before = [list(model.objects.values()) for model in (Job, Event, Attempt, Override)]

    batch = previewed(editor, "edit", **BY_REGION)

    assert counts(batch) == {"would_pass": 2, "would_fail": 2}
    assert reasons(batch) == {"4": "Another page has the same text", "5": "The URL is taken"}
    change = {"field": "path", "old": "/ashford/", "new": "/surrey/ashford/"}
    assert batch.items.get(job=scenario.job(2)).changes == [change]
    assert [list(model.objects.values()) for model in (Job, Event, Attempt, Override)] == before


def test_it_does_as_its_preview_said_and_leaves_each_failure_under_its_cause(
    scenario, namesakes, editor
):
    batch = started(editor, "edit", **BY_REGION)
    scenario.run()

    assert (fresh(batch).state, counts(batch)) == (
        "finished",
        {"succeeded": 2, "failed_as_expected": 2},
    )
    assert scenario.sitemap() == ["/ashford/", "/devon/ashford/", "/surrey/ashford/"]
    assert sorted(cause.sentence for cause in causes_of(JobSet.in_repair())) == [
        "1 page has the same text as another",
        "1 page wants a URL that is taken",
    ]
    assert batch.events.latest("id").reason == "2 succeeded, 2 failed as expected."
    assert scenario.breaches() == []


def test_each_job_gets_its_own_event_and_waits_its_turn(scenario, namesakes, editor):
    batch = started(editor, "edit", **BY_REGION)
    scenario.run()

    edits = Event.objects.filter(action="edited", batch=batch)
    assert sorted(edits.values_list("job__page__key", flat=True)) == ["2", "3", "4", "5"]
    assert {(e.actor, e.reason, e.changes[0]["old"]) for e in edits} == {
        ("editor", "All at once.", "/ashford/")
    }
    assert not Job.objects.filter(expedited=True).exists()


def test_those_expected_to_fail_can_be_left_out(scenario, namesakes, editor):
    batch = start_batch(editor, previewed(editor, "edit", **BY_REGION), leave_failing=True)
    scenario.run()

    assert counts(batch) == {"succeeded": 2, "skipped": 2}
    assert (scenario.job(5).run, scenario.job(5).page.overrides.count()) == (1, 0)


def test_the_set_is_frozen_and_a_job_that_changed_since_is_skipped(
    scenario, namesakes, editor, colleague
):
    batch = previewed(editor, "abandon")
    repair(colleague, scenario.job(2), values={"title": "Mine"}, rerun=None, **WHY)
    scenario.run(town(3, "Ashford", "Essex"), town(6, "Ashford", "Fife"))
    start_batch(editor, batch)
    scenario.run()

    assert reasons(batch) == {"2": CHANGED, "3": CHANGED}
    abandoned = Job.objects.filter(state=State.ABANDONED)
    assert sorted(abandoned.values_list("page__key", flat=True)) == ["4", "5"]


def test_a_batch_is_refused_whatever_a_single_action_would_be(
    scenario, namesakes, editor, colleague
):
    scenario.apply("other", required=["name", "county"])
    scenario.add(town(7), pipeline="other")
    scenario.configure(
        rule={"own": {"pipeline": "other", "person": "colleague", "exclusive": True}}
    )
    scenario.run()
    claim(colleague, scenario.job(2))

    batch = previewed(editor, "edit", **BY_REGION)
    scenario.configure(rule={"late": {"pipeline": "towns", "fields": ["title"]}})
    start_batch(editor, batch)
    scenario.run()

    assert counts(batch) == {"skipped": 5}
    assert reasons(batch)["2"].startswith("colleague has claimed this job.")
    assert reasons(batch)["3"] == "On this job editors may change only title. Ask a lead."
    assert reasons(batch)["7"] == "This job is for colleague, or a lead."
    assert not Override.objects.exists()


@pytest.mark.parametrize(
    ("arguments", "title"),
    [
        ({"value": "{{ name }}"}, "{{ name }}"),
        ({"template": "{{ title }}, {{ region | upcase }}"}, "Ashford, SURREY"),
        ({"find": "ford", "replace": r"\1.*"}, r"Ash\1.*"),
    ],
)
def test_the_three_ways_to_edit(scenario, editor, arguments, title):
    job = scenario.conflict()
    started(editor, "edit", {"jobs": [job.pk]}, field="title", **arguments)
    scenario.run()

    assert scenario.fields(2)["title"] == title


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ({"field": "title", "value": "Ashford"}, "The field has that value already."),
        ({"field": "title", "find": "Deal"}, "The field does not have the text to find."),
        ({"field": "title", "find": "A", "replace": "A"}, "The field has that value already."),
        ({"field": "title", "reset": True}, "Nobody has edited this field."),
        ({"field": "titel", "find": "x"}, "This page has no field “titel”. Did you mean “title”?"),
        ({"field": "path", "value": "/a b/"}, "“URL path” has a space, which a path may not."),
        (
            {"field": "path", "template": "/{{ county }}/"},
            "The path template uses “county”, which this page does not have.",
        ),
    ],
)
def test_an_edit_that_cannot_apply_is_skipped_with_its_reason(scenario, editor, arguments, why):
    scenario.conflict()
    batch = previewed(editor, "edit", **arguments)

    assert reasons(batch) == {"2": why}
    with pytest.raises(Refusal, match="nothing to start"):
        start_batch(editor, batch)


@pytest.mark.parametrize(
    ("action", "arguments", "selection", "message"),
    [
        ("delete", {}, {}, "A batch cannot “delete”"),
        ("edit", {"field": "path"}, {}, "exactly one of"),
        ("edit", {"field": "path", "template": "{{ a"}, {}, "is not valid Liquid"),
        ("edit", {"field": "path", "value": "\x00"}, {}, "cannot be stored"),
        ("assign", {"to": "nobody"}, {}, "There is no user “nobody”"),
        ("pause", {}, {"filter": {"pipelin": "towns"}}, "Did you mean “pipeline”"),
        ("pause", {}, {"filter": {"priority": "9"}}, "priority: "),
        ("pause", {}, {"filter": {"code": ""}}, "would match every job"),
        ("pause", {}, {"tab": "mien"}, "Did you mean “mine”"),
        ("pause", {}, {"jobs": [987654]}, "There is no job 987654"),
        ("pause", {}, {"jobs": None}, "Either name the jobs"),
        ("pause", {}, {"filter": {"held": "0"}}, "would match every job"),
        ("pause", {}, {"jobs": []}, "No job is selected"),
    ],
)
def test_a_request_that_cannot_be_read_freezes_nothing(
    scenario, editor, action, arguments, selection, message
):
    scenario.conflict()

    with pytest.raises(Refusal, match=message):
        previewed(editor, action, selection, **arguments)
    assert not Batch.objects.exists()


def test_assigning_prioritising_pausing_and_resuming(scenario, namesakes, editor, colleague):
    stuck = {"jobs": list(JobSet.in_repair().jobs.values_list("id", flat=True))}
    for action, arguments in [("assign", {"to": "colleague"}), ("prioritise", {"priority": "low"})]:
        started(editor, action, stuck, **arguments)
        scenario.run()
    started(editor, "pause", stuck)
    scenario.run()
    assert set(
        Job.objects.filter(pk__in=stuck["jobs"]).values_list("owner", "priority", "state")
    ) == {(colleague.user.pk, Priority.LOW, State.PAUSED)}

    assert set(reasons(previewed(editor, "rerun", stuck)).values()) == {
        "This job is paused. Resume it instead."
    }
    edit = started(editor, "edit", stuck, **BY_REGION)
    scenario.run()
    assert (counts(edit), scenario.job(2).state) == ({"succeeded": 4}, State.PAUSED)
    resumed = started(editor, "resume", stuck)
    scenario.run()
    assert counts(resumed) == {"succeeded": 2, "failed_as_expected": 2}


def test_waiving_takes_only_the_checks_that_the_pipeline_allows(scenario, editor):
    scenario.apply(limits={"title": {"max": 4}}, waivable=["too_long"])
    scenario.run(town(1), town(2, "Rye", ""))
    batch = started(editor, "waive")
    scenario.run()

    assert scenario.job(1).state == State.COMPLETED
    assert reasons(batch) == {"2": "The pipeline does not allow this check to be waived."}


def test_a_write_of_unknown_outcome_is_not_repeated_in_bulk(scenario, cms, editor):
    scenario.use_webhook(cms, idempotent=False)
    cms.tells_status, cms.faults = False, ["lose reply"]
    scenario.add(town(1))
    scenario.run_out_the_retries()
    assert scenario.job(1).failure.code == "outcome_unknown"

    for batch in (previewed(editor, "rerun"), previewed(editor, "edit", **BY_REGION)):
        assert reasons(batch)["1"].startswith("A person must look")


def test_find_and_replace_reaches_live_pages_through_new_jobs(scenario, editor):
    scenario.run(town(1), town(2, region="Fife"), town(3))
    draft = revise(editor, scenario.job(3), **WHY)
    abandon(editor, repair(editor, draft, values={"body": "Not Kent."}, rerun=None, **WHY), **WHY)

    batch = started(editor, "edit", EVERY_JOB, field="body", find="Kent", replace="Wessex")
    scenario.run()

    assert counts(batch) == {"succeeded": 2, "skipped": 1}
    assert "Wessex" in scenario.html("/town-1/")
    assert "Town 3 is a town in Wessex." in scenario.html("/town-3/")


def test_a_roll_out_touches_only_the_live_pages_that_would_change(scenario, editor):
    scenario.run(town(1), town(2, region="Fife"), town(3))
    revise(editor, scenario.job(3), **WHY)
    body = "{{ name }} is a town in {{ region | replace: 'Kent', 'east Kent' }}."
    scenario.apply(templates={"title": "{{ name }}", "path": "/new/{{ id }}/", "body": body})

    batch = previewed(editor, "roll_out", EVERY_JOB)
    change, _description = batch.items.get(job=scenario.job(1)).changes
    assert (change["field"], change["new"]) == ("body", "Town 1 is a town in east Kent.")
    start_batch(editor, batch)
    scenario.run()

    assert "east Kent" in scenario.html("/town-1/")
    assert reasons(batch)["2"] == "The page would not change."
    assert reasons(batch)["3"].startswith("The page has an open job")
    assert scenario.job(2).page.jobs.count() == 1


def test_a_batch_sends_no_version_but_the_one_previewed_until_someone_says_so(scenario, editor):
    scenario.run(town(1))
    edit = {"field": "title", "value": "New"}
    early = previewed(editor, "edit", EVERY_JOB, **edit)
    scenario.apply(templates={"title": "{{ name }}", "body": "Second."})
    with pytest.raises(Refusal, match="Towns has changed since this preview"):
        start_batch(editor, early)

    batch = started(editor, "edit", EVERY_JOB, **edit)
    scenario.apply(templates={"title": "{{ name }}", "body": "Third."})
    scenario.run()
    assert fresh(batch).halted_because.startswith("Towns has changed since the preview.")
    resume_batch(editor, batch, **WHY)
    scenario.run()
    assert "Third." in scenario.html("/town-1/")


def test_the_preview_keeps_to_the_scope_of_the_rerun(scenario, editor):
    scenario.run(town(1, "Deal"), town(2, "Deal", ""))
    edit = {"field": "region", "value": "Fife"}

    assert counts(previewed(editor, "edit", **edit)) == {"would_fail": 1}
    assert counts(previewed(editor, "edit", rerun="step", **edit)) == {"would_pass": 1}


def test_a_batchs_edits_are_undone_together_but_not_over_a_later_edit(scenario, editor, colleague):
    scenario.run(town(1), town(2), town(3), town(4, region=""))
    repair(editor, scenario.job(4), values={"title": "Mine"}, rerun=None, **WHY)
    batch = started(editor, "edit", EVERY_JOB, field="title", template="Bad {{ id }}")
    scenario.run()
    repair(colleague, revise(colleague, scenario.job(2), **WHY), values={"title": "Good"}, **WHY)
    revise(colleague, scenario.job(3), **WHY)
    scenario.run()
    assert "Bad 1" in scenario.html("/town-1/")

    undo = start_batch(colleague, checked(preview_undo(colleague, fresh(batch), **WHY)))
    scenario.run()

    assert [scenario.fields(key)["title"] for key in "1234"] == ["Town 1", "Good", "Town 3", "Mine"]
    assert "Bad" not in scenario.html("/town-1/")
    assert reasons(undo)["2"] == "“Title” has changed again since. Undo the later edit first."
    assert scenario.job(3).state == State.PAUSED


def test_a_job_that_breaks_the_batchs_own_code_is_skipped_and_the_rest_go_on(
    scenario, namesakes, editor, monkeypatch
):
    batch, odd = started(editor, "abandon"), scenario.job(3)

    def abandon_or_break(actor, job, **options):
        abandoned = abandon(actor, job, **options)
        return abandoned if job != odd else 1 / 0

    monkeypatch.setattr("repair.batches.operations.abandon", abandon_or_break)
    scenario.run()

    assert counts(batch) == {"succeeded": 3, "skipped": 1}
    assert scenario.job(3).in_repair


@pytest.mark.parametrize(
    ("action", "arguments"),
    [("edit", {"field": "region", "template": "Near {{ name }}"}), ("assign", {"to": "editor"})],
)
def test_the_preview_of_open_jobs_writes_nothing_but_its_own_rows(
    scenario, editor, action, arguments
):
    scenario.run(*(town(n, region="") for n in range(3)))
    with CaptureQueriesContext(connection) as made:
        batch = previewed(editor, action, **arguments)

    written = (
        re.match(r'(?:INSERT INTO|UPDATE) "?(\w+)', q["sql"].rpartition("times: ")[2]) for q in made
    )
    assert {found[1] for found in written if found} == {"jobs_batch", "jobs_batchitem"}
    assert [bool(item.changes) for item in batch.items.filter(forecast="passes")] == [True] * 3


def test_a_second_edit_of_a_field_is_previewed_like_the_first(scenario, editor):
    scenario.run(*(town(n, region="") for n in range(3)))
    repair(editor, scenario.job(1), values={"region": "Devon"}, rerun=None, reason="Perhaps.")
    batch = previewed(editor, "edit", field="region", value="Kent")

    changes = [item.changes[0] for item in batch.items.order_by("position")]
    assert [(each["old"], each["new"]) for each in changes] == [
        ("", "Kent"),
        ("Devon", "Kent"),
        ("", "Kent"),
    ]
    assert [scenario.fields(n)["region"] for n in range(3)] == ["", "Devon", ""]


def test_no_template_is_rendered_in_a_transaction(scenario, lead, monkeypatch):
    depth, depths, render = len(connection.atomic_blocks), set(), templates.render

    def noting(*arguments):
        depths.add(len(connection.atomic_blocks) - depth)
        return render(*arguments)

    scenario.apply()
    monkeypatch.setattr(templates, "render", noting)
    scenario.add(town(3), hold=True)
    scenario.run(town(1), town(2, region=""))
    batch = started(lead, "edit", {"list": "jobs"}, field="region", template="Near {{ name }}")
    scenario.run()
    assert "Near Town 1" in scenario.html("/town-1/")
    start_batch(lead, checked(preview_undo(lead, fresh(batch), reason="No.", take_back=True)))
    scenario.run()

    assert ("in Kent" in scenario.html("/town-1/"), depths) == (True, {0})


@pytest.mark.parametrize(("keep_source", "changed"), [(False, ["region"]), (True, [])])
def test_the_preview_of_abandoning_shows_only_what_would_be_dropped(
    scenario, editor, keep_source, changed
):
    scenario.run(town(1))
    scenario.run(town(1, region=""))
    batch = previewed(editor, "abandon", keep_source=keep_source)

    assert [change["field"] for change in batch.items.get().changes] == changed
