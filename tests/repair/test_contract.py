from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from jobs.errors import NotAllowed, Refusal
from jobs.models import Attachment, Job, State
from jobs.planning.contract import contract_of
from jobs.sdk import StepError
from repair.actions.repair import repair
from repair.actions.set_contract import set_contract
from tests.support.pages import form_data, text_of
from tests.support.scenario import town, with_step


@pytest.fixture
def job(scenario):
    scenario.add(town(1))
    return scenario.job(1)


def test_terms_come_from_the_pipeline_then_the_row_then_people(scenario, editor):
    defaults = {"goal": "Usual", "reader": "Tourists", "owner": "editor", "due_days": 3}
    scenario.apply(contract=defaults | {"columns": {"demand": "Monthly searches"}})
    row = town(1, goal="Imported", cluster="Coast", monthly_searches="12,500", references="a | b")
    scenario.add(row)
    set_contract(editor, scenario.job(1), {"cluster": "Mine"}, reason="Better.")
    scenario.add(row | {"cluster": "Changed"})

    job = scenario.job(1)
    terms = contract_of(job)
    assert (terms.reader, terms.goal, terms.cluster) == ("Tourists", "Imported", "Mine")
    assert (terms.demand, terms.references) == (12_500, ["a", "b"])
    assert (job.owner, job.due_on) == (editor.user, job.created_at.date() + timedelta(days=3))


def test_a_row_can_permit_nothing_and_a_bad_term_gets_a_note(scenario):
    scenario.apply(risk="high", contract={"forbidden": ["publish"]})
    report = scenario.add(town(1, risk="low", forbidden="", gates="", demand="lots"))

    terms = contract_of(scenario.job(1))
    assert (terms.risk, terms.gates, terms.forbidden) == ("high", ["approval"], ["publish"])
    assert "“demand” should be a valid integer" in report.notes[0]


@pytest.mark.parametrize(
    ("terms", "verdict"),
    [({"forbidden": ["publish"]}, "forbids"), ({"allowed": ["reserve_url"]}, "does not allow")],
)
def test_a_step_beyond_the_contract_does_not_run_and_can_be_recovered(
    scenario, job, editor, lead, terms, verdict
):
    set_contract(editor, job, terms, reason="Only a trial.")
    failure = scenario.run(town(1)).failure
    assert (failure.code, failure.type, scenario.folder.exists()) == (
        "action_not_allowed",
        "scope",
        False,
    )
    assert (
        failure.message
        == f"“Publish” would publish the page, which the job's assignment {verdict}."
    )

    everything = {"forbidden": [], "allowed": ["reserve_url", "publish", "update_sitemap"]}
    repair(editor, set_contract(lead, job, everything, reason="Go ahead."), reason="Allowed now.")
    assert scenario.run(town(1)).state == State.COMPLETED


def test_a_quick_step_is_held_to_the_contract_too(scenario, job, editor):
    set_contract(editor, job, {"forbidden": ["reserve_url"]}, reason="Not yet.")

    assert scenario.run(town(1)).failure.step == "assign_url"
    assert not job.page.reservations.exists()


@pytest.mark.parametrize(
    ("tight", "loose"),
    [
        ({"gates": ["source"]}, {"gates": []}),
        ({"risk": "high"}, {"risk": "low", "gates": []}),
        ({"forbidden": ["publish"]}, {"forbidden": []}),
        ({"publish_after": "2999-01-01"}, {"publish_after": ""}),
    ],
)
def test_an_editor_can_tighten_a_contract_and_only_a_lead_loosen_it(
    scenario, job, editor, lead, tight, loose
):
    set_contract(editor, job, tight, reason="Careful.")
    assert not scenario.run(town(1)).page.is_live
    with pytest.raises(NotAllowed):
        set_contract(editor, job, loose, reason="Hurry.")

    job = set_contract(lead, job, loose, reason="It is fine.")
    assert job.history.latest("history_id").history_change_reason == "It is fine."
    if job.in_repair:
        repair(editor, job, reason="Allowed now.")
    assert scenario.run(town(1)).page.is_live


def test_a_gate_that_left_the_pipeline_can_be_dropped_by_a_lead(scenario, lead):
    scenario.apply(gates=["legal"])
    job = scenario.run(town(1))
    scenario.apply(gates=[])
    set_contract(lead, job, {"gates": []}, reason="We no longer do these.")

    assert scenario.run(town(1)).state == State.COMPLETED


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"owner": "nobody"}, "no user"),
        ({"gates": ["sorce"]}, "Did you mean “source”"),
        ({"due": "31/03/2027"}, "such as 2027-03-31"),
        ({"gaol": "x"}, "Did you mean “goal”"),
        ({"goal": "a\x00"}, "cannot be stored"),
        ({"goal": ""}, "Nothing was changed"),
    ],
)
def test_bad_terms_are_refused(job, editor, terms, message):
    with pytest.raises(Refusal, match=message):
        set_contract(editor, job, terms, reason="Edit.")


def test_nothing_is_published_before_its_time_even_by_a_rerun(scenario, job, editor, monkeypatch):
    tomorrow = timezone.now() + timedelta(days=1)
    set_contract(editor, job, {"publish_after": tomorrow.isoformat()}, reason="Embargo.")
    scenario.run()
    repair(editor, job, reason="Now.")
    job = scenario.run(town(1))
    assert (job.is_scheduled, job.due_at, job.page.is_live) == (True, tomorrow, False)

    monkeypatch.setattr(timezone, "now", lambda: tomorrow)
    assert scenario.run(town(1)).page.is_live


def test_the_retry_limit_caps_every_policy(scenario, script):
    scenario.apply(steps=with_step("scripted"), contract={"retry_limit": 1})
    script.extend([StepError("timeout", "Slow.")] * 5)
    scenario.add(town(1))
    scenario.run_out_the_retries()

    assert scenario.codes(1) == ["timeout"] * 2


def test_a_finished_job_is_watched_for_its_days(scenario):
    scenario.apply(contract={"monitor_days": 28})
    assert scenario.run(town(1)).stage == "monitoring"

    Job.objects.update(watched_until=timezone.now())
    assert scenario.run(town(1)).stage == "published"


def test_the_form_saves_only_what_was_changed(scenario, as_, editor):
    scenario.apply(
        gates=["readability", "source"],
        contract={"references": ["a", "b"], "due_days": 1, "publish_after": "2999-01-01T09:30"},
    )
    scenario.add(town(1))
    client, address = as_(editor), reverse("job_contract", args=[scenario.job(1).pk])
    sent = form_data(client.get(address), "main form") | {
        "goal": "Sell tickets",
        "reason": "Known.",
    }

    assert client.post(address, sent).status_code == 302
    assert scenario.job(1).terms == {"goal": "Sell tickets"}
    stale = client.post(address, sent | {"goal": "Second thoughts"})
    assert (stale.status_code, form_data(stale, "main form")["goal"].strip()) == (
        409,
        "Second thoughts",
    )


def test_a_file_of_evidence_is_only_ever_downloaded(job, as_, reviewer, viewer):
    upload = SimpleUploadedFile('a"b.html', b"<script>alert(1)</script>", "text/html")
    as_(reviewer).post(reverse("job_attach", args=[job.pk]), {"file": upload})
    response = as_(viewer).get(reverse("attachment", args=[Attachment.objects.get().pk]))

    assert b"".join(response.streaming_content) == b"<script>alert(1)</script>"
    assert response["Content-Type"] == "application/octet-stream"
    assert response["Content-Disposition"].startswith("attachment;")


def test_a_link_of_evidence_must_be_a_web_address(job, as_, editor):
    sent = {"url": "javascript:alert(1)"}
    response = as_(editor).post(reverse("job_attach", args=[job.pk]), sent, follow=True)

    assert "must start with https://" in text_of(response)
    assert not Attachment.objects.exists()


def test_a_stale_form_never_undoes_what_a_colleague_has_added(scenario, job, as_, editor, lead):
    client, address = as_(lead), reverse("job_contract", args=[job.pk])
    sent = form_data(client.get(address), "main form") | {"notes": "Mine", "reason": "A note."}
    set_contract(editor, job, {"risk": "high", "publish_after": "2999-01-01"}, reason="Careful.")
    again = form_data(client.post(address, sent), "main form")

    assert client.post(address, again).status_code == 302
    terms = contract_of(scenario.job(1))
    assert (terms.notes, terms.gates, terms.publish_at.year) == ("Mine", ["approval"], 2999)


def test_a_scheduled_job_obeys_its_pipelines_time_and_follows_changes(scenario, lead):
    scenario.apply(contract={"publish_after": "2999-01-01"})
    job = scenario.run(town(1))
    with pytest.raises(Refusal, match="does not let you publish earlier"):
        set_contract(lead, job, {"publish_after": ""}, reason="Hurry.")
    assert scenario.run(town(1, region="")).failure.code == "missing_field"

    assert scenario.run(town(1)).is_scheduled
    scenario.apply()
    assert scenario.run(town(1)).page.is_live
