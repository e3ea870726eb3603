"""Jobs whose steps are a team's own tasks, where they meet the rest of the console."""

import re
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from jobs.errors import Refusal
from jobs.models import Alert, Decision, Job, Override, State
from repair.actions.abandon import abandon
from repair.actions.pause import pause
from repair.actions.repair import repair
from repair.actions.resume import resume
from repair.actions.review import review
from repair.actions.stop_waiting import stop_waiting
from repair.actions.undo import undo
from repair.batches.report import Tally
from tests.support import batches
from tests.support.elsewhere import Elsewhere, call
from tests.support.pages import form_data, text_of

WHY = {"reason": "Because."}
FIX = {"section": "travel"}
PUBLISHING = r"(?i)\blive\b|send back|ready for research|readers|\bpublish(ed|ing)\b|hand back"


@pytest.fixture
def blog(scenario):
    yield Elsewhere(scenario)
    assert scenario.breaches() == []


def fresh(job):
    return Job.objects.get(pk=job.pk)


def later(monkeypatch, **time):
    then = timezone.now() + timedelta(**time)
    monkeypatch.setattr(timezone, "now", lambda: then)


def test_it_is_done_only_when_the_last_task_is_in_whatever_order_reports_come(blog, editor, as_):
    job, message = blog.started(editor, **FIX)
    assert (message["edits"], message["resume"]) == (FIX, "kept-for-later")

    for _ in range(2):
        assert blog.passes(message["ticket"], 1).is_open
    page = as_(editor).get(job.get_absolute_url())
    assert text_of(page, ".strip") == "Draft done Enrich done Publish running"
    assert "Changed since" not in text_of(page)
    assert blog.passes(message["ticket"], 2, part=1, parts=2).is_open
    assert blog.passes(message["ticket"], 2, part=2, parts=0).is_open
    assert blog.passes(message["ticket"], 2, part=0, parts=2).state == State.COMPLETED


def test_a_pipelines_token_opens_nothing_else(blog, scenario):
    other, job = Elsewhere(scenario, "shop"), blog.fails()
    other.name = "blog"

    for route, body in {
        "reports": {"key": "Article 1", "failure": None},
        "reruns/collect": {},
        "reruns/start": {"ticket": job.ticket, "by": "x"},
        "successes": {"counts": {}},
    }.items():
        assert other.post(route, **body).status_code == 403
    for route in ["jobs", f"jobs/{job.pk}", "causes"]:
        assert blog.client.get(f"/api/v1/{route}").status_code in (401, 403)
    assert blog.client.get("/metrics").status_code in (401, 403)

    call_command("connect", "blog", "--revoke")
    assert blog.post("reruns/collect").status_code == 401


def test_a_rerun_is_leased_to_one_collector_and_started_by_one_worker(blog, editor, monkeypatch):
    repair(editor, blog.fails(), **WHY)
    [message] = blog.collect()
    assert blog.collect() == []
    later(monkeypatch, seconds=31)
    assert blog.collect() == [message]

    assert [blog.start(message["ticket"], by) for by in "aba"] == [200, 409, 200]
    later(monkeypatch, hours=1)
    assert blog.collect() == []


@pytest.mark.parametrize("stop", [abandon, pause])
def test_a_rerun_that_was_collected_does_not_start_after_second_thoughts(blog, editor, stop):
    job = repair(editor, blog.fails(), values=FIX, **WHY)
    [message] = blog.collect()
    stop(editor, fresh(job), **WHY)

    assert (blog.start(message["ticket"]), blog.collect()) == (409, [])
    if stop is pause:
        resume(editor, fresh(job), **WHY)
        [again] = blog.collect()
        assert (again["edits"], blog.start(again["ticket"])) == (FIX, 200)


def test_a_second_rerun_replaces_one_that_has_not_started_and_waits_for_one_that_has(
    blog, editor, colleague
):
    job = repair(editor, blog.fails(), values=FIX, **WHY)
    [first] = blog.collect()
    job, second = blog.started(colleague, fresh(job), section="food")
    assert (blog.start(first["ticket"]), second["edits"]) == (409, {"section": "food"})

    with pytest.raises(Refusal):
        repair(editor, job, **WHY)
    assert stop_waiting(editor, job, **WHY).failure.code == "no_report"
    assert blog.started(editor, fresh(job))[1]["ticket"] != second["ticket"]


def test_an_edit_reaches_a_rerun_that_has_not_started_and_is_refused_after(blog, editor):
    job = repair(editor, blog.fails(), values={"section": "wrong"}, rerun="step", **WHY)
    [first] = blog.collect()
    undo(editor, fresh(job), event=job.events.get(action="edited").pk, **WHY)
    [second] = blog.collect()
    assert (blog.start(first["ticket"]), second["edits"], second["scope"]) == (409, {}, "step")

    blog.start(second["ticket"])
    with pytest.raises(Refusal, match="no edit can reach them"):
        repair(editor, fresh(job), values=FIX, rerun=None, **WHY)


def test_a_correction_is_sent_once_and_never_with_a_later_job(blog, editor):
    job, first = blog.started(editor, **FIX)
    job = blog.fails(call(2, {"section": "food"}), ticket=first["ticket"])
    job, second = blog.started(editor, job, section="wine")
    assert second["task"] == "blog.publish"
    blog.passes(second["ticket"], 2)

    new, third = blog.started(editor, blog.fails())
    assert (new.pk != job.pk, third["edits"], Override.objects.count()) == (True, {}, 0)


def test_a_refusal_stands_beside_the_field_and_keeps_what_was_typed(blog, editor, as_):
    job, message = blog.started(editor, section="no such")
    task = {"task": "blog.enrich", "fields": {}, "refused": True, "code": "correction_refused"}
    job = blog.fails(task, ticket=message["ticket"], messages={"section": "Enter a slug."})

    page = as_(editor).get(job.get_absolute_url())
    assert (form_data(page)["f-section"], job.failure.fields) == ("no such", ["section"])
    assert "Enter a slug." in text_of(page, ".field")


def test_the_same_work_is_one_job_and_other_work_under_its_key_is_another(blog):
    first, again = blog.fails(call(variant="a")), blog.fails(call(2, variant="a"))
    other = blog.fails(call(variant="b"))

    assert (first, again.step) == (again, "blog.publish")
    assert (other.page.key, blog.fails(call(variant="b"))) == ("Article 1 (b)", other)


def test_what_cannot_be_done_is_refused_with_the_reason(blog, editor):
    job = blog.fails(call(cannot_restart="No start.", read_only=["tone"]))
    with pytest.raises(Refusal, match="No start"):
        repair(editor, job, rerun="job", **WHY)
    for field in ("tone", "title", "_resume"):
        with pytest.raises(Refusal):
            repair(editor, job, values={field: "x"}, **WHY)
    with pytest.raises(Refusal, match="Not JSON"):
        repair(editor, blog.fails(call(cannot_rerun="Not JSON."), "Article 2"), **WHY)

    assert blog.collect() == []


def test_a_safe_task_is_not_repeated_with_an_edit_that_nobody_sent(blog, editor, monkeypatch):
    safe = {"task": call(safe_to_repeat=True), "code": "timeout", "at_fault": []}
    repair(editor, blog.fails(key="Article 2"), values=FIX, rerun=None, **WHY)
    blog.fails(**safe)
    blog.fails(key="Article 2", **safe)
    blog.fails(key="Article 3", code="timeout")
    later(monkeypatch, hours=1)

    assert [message["key"] for message in blog.collect()] == ["Article 1"]


def test_a_gate_holds_the_corrections(blog, scenario, editor, reviewer):
    scenario.configure(pipeline={"blog": {"site": "blog", "gates": ["approval"]}})
    job = repair(editor, blog.fails(), values=FIX, **WHY)
    assert blog.collect() == []

    review(reviewer, fresh(job), Decision.APPROVE)
    assert [message["edits"] for message in blog.collect()] == [FIX]


def test_causes_differ_by_task_and_place_and_a_batch_cures_one(blog, lead, api):
    for number, place in enumerate(["KeyError in a #1", "KeyError in a #1", "KeyError in b #2"]):
        blog.fails(key=f"Article {number}", place=place, code="task_error", at_fault=[])
    causes = api(lead, "causes", get={}).json()["items"]
    assert [cause["count"] for cause in causes] == [2, 1]

    selection = {"filter": {"cause": causes[0]["cause"]}}
    batch = batches.previewed(lead, "edit", selection, field="section", value="travel")
    assert Tally.of(batch).summary == "2 would run."
    batches.start_batch(lead, batch)
    assert [message["edits"] for message in blog.collect()] == [FIX, FIX]


@pytest.mark.parametrize(("passing", "is_a_spike"), [(0, True), (2500, False)])
def test_successes_give_a_task_its_rate_so_that_only_a_rise_is_a_spike(
    blog, scenario, watching, lead, as_, monkeypatch, passing, is_a_spike
):
    for hour, (passed, failed) in enumerate([(495, 5), (passing, 25)]):
        later(monkeypatch, hours=3 * hour)
        blog.post("successes", counts={"blog.enrich": passed} if passed else {})
        for number in range(failed):
            blog.fails(key=f"Article {hour}-{number}")
        scenario.run()

    rate = "30 of 525" if is_a_spike else "30 of 3,025"
    assert rate in text_of(as_(lead).get("/dashboard/"), "main")
    assert Alert.objects.filter(kind="spike").exists() == is_a_spike


def test_no_screen_speaks_of_publishing_or_shows_what_is_kept_for_the_client(
    blog, editor, lead, as_, api, capsys
):
    done, message = blog.started(editor, **FIX)
    blog.passes(message["ticket"], 2)
    running, _ = blog.started(editor, blog.fails(key="Article 2"))
    dropped = abandon(
        editor, repair(editor, blog.fails(key="3"), values=FIX, rerun=None, **WHY), **WHY
    )
    stuck = blog.fails(key="Article 4")
    batch = batches.previewed(lead, "rerun")

    jobs = [job.get_absolute_url() for job in (done, running, dropped, stuck)]
    for address in ["/", "/causes/", "/jobs/", batch.get_absolute_url(), *jobs]:
        page = as_(lead).get(address)
        assert re.findall(PUBLISHING, text_of(page, "main")) == [], address
        assert "kept-for-later" not in page.text
    assert "kept-for-later" not in api(lead, f"jobs/{stuck.pk}", get={}).text
    call_command("jobs")
    call_command("job", stuck.pk)
    assert re.findall(PUBLISHING, capsys.readouterr().out) == []
