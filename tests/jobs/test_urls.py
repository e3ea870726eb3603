import pytest

from jobs.engine.worker_loop import WorkerLoop
from jobs.models import Job, State
from repair.actions.abandon import abandon
from repair.actions.repair import repair
from tests.support.scenario import town, with_step
from tests.support.threads import at_once


def test_the_second_page_to_want_a_url_is_told_who_has_it(scenario):
    job = scenario.conflict()

    assert (job.state, job.failure.code) == (State.NEEDS_MANUAL_REPAIR, "url_conflict")
    assert job.failure.message == "Its URL is already used by “Ashford” (Kent)."
    assert scenario.fields(2)["path"] == "/ashford/"
    assert "in Kent." in scenario.html("/ashford/")


def test_paths_that_differ_only_in_case_conflict(scenario, editor):
    repair(editor, scenario.conflict(), values={"path": "/ASHFORD/"}, reason="Try.")
    scenario.run()

    assert scenario.job(2).failure.code == "url_conflict"


def test_the_same_text_does_not_go_live_twice_even_at_another_url(scenario, editor):
    job = scenario.run(town(1, "Deal"), town(2, "Deal"))
    assert [p["code"] for p in job.failure.problems] == ["duplicate_content", "url_conflict"]

    repair(editor, job, values={"path": "/deal-2/"}, reason="Try.")
    scenario.run()
    assert [p["code"] for p in scenario.job(2).failure.problems] == ["duplicate_content"]

    repair(editor, job, values={"canonical": "/deal/"}, reason="It is a copy.")
    scenario.run()
    assert (scenario.job(2).state, scenario.sitemap()) == (State.COMPLETED, ["/deal/"])


def test_jobs_that_race_for_a_url_cannot_both_get_it(committed, scenario):
    scenario.add(*(town(n, "Ashford", f"County {n}") for n in range(6)))

    def worker(job_id):
        with WorkerLoop() as loop:
            return loop.run_job(job_id)

    ids = Job.objects.values_list("pk", flat=True)
    assert at_once(*(lambda pk=pk: worker(pk) for pk in ids)) == [True] * 6
    outcomes = [job.failure.code if job.failure else job.state for job in Job.objects.all()]
    assert sorted(outcomes) == ["completed", *["url_conflict"] * 5]


@pytest.mark.parametrize("letting_go", ["abandoned", "moved"])
def test_a_released_url_goes_to_the_job_that_wanted_it(scenario, editor, script, letting_go):
    from jobs.sdk import StepError

    scenario.apply(steps=with_step("scripted"))
    script.append(StepError("invalid_field", "Not yet."))
    assert scenario.conflict().failure.code == "url_conflict"

    if letting_go == "abandoned":
        abandon(editor, scenario.job(1), reason="Not wanted.")
    else:
        repair(editor, scenario.job(1), values={"path": "/other/"}, reason="Moved.")
    scenario.run()

    assert scenario.job(2).state == State.COMPLETED
    assert "in Surrey." in scenario.html("/ashford/")


def test_a_live_page_keeps_its_url_when_its_source_changes(scenario):
    scenario.run(town(1, "Deal"))
    job = scenario.run(town(1, "Deal-on-Sea"))

    assert job.page.path == "/deal/"
    assert "Deal-on-Sea is" in scenario.html("/deal/")


def test_a_person_can_move_a_live_page_and_its_old_url_redirects(scenario, editor):
    scenario.run(town(1, "Deal"))
    job = scenario.run(town(1, "Deal", region=""))
    repair(editor, job, values={"path": "kent/deal", "region": "Kent"}, reason="Moved.")
    scenario.run()

    assert 'content="0; url=https://atlas.example/kent/deal/"' in scenario.html("/deal/")
    assert scenario.sitemap() == ["/kent/deal/"]
    newcomer = scenario.run(town(2, "Deal", "New Jersey"))
    assert newcomer.failure.message == "Its URL still redirects to “Deal” (1)."
    assert scenario.breaches() == []


def test_a_template_that_gives_no_usable_path_stops_the_job(scenario):
    scenario.apply(templates={"title": "T", "body": "B", "path": "/{{ name }}/"})
    failure = scenario.run(town(1, "../../etc")).failure

    assert (failure.code, failure.fields) == ("invalid_path", ["path"])


def test_a_page_has_its_drafted_title_from_the_moment_that_it_holds_a_url(scenario):
    scenario.apply(templates={"title": "{{ name }}, {{ region }}", "body": "Text.", "path": "/a/"})
    loser = scenario.run(town(1, "Deal"), town(2, "Rye"))

    assert loser.failure.message.startswith("Its URL is already used by “Deal, Kent”")


def test_a_page_on_hold_is_listed_under_the_title_that_it_will_have(scenario):
    scenario.apply(templates={"title": "{{ name }}, {{ region }}", "body": "Text."})
    scenario.add(town(1, "Deal"), hold=True)

    assert scenario.page(1).title == "Deal, Kent"
