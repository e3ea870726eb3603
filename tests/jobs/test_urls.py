import pytest

from jobs.engine.shift import Shift
from jobs.models import Job, Page, State
from jobs.publishing import reservations
from repair.actions.abandon import abandon
from repair.actions.repair import repair
from tests.support.threads import at_once
from tests.support.world import town, with_step


def test_the_second_page_to_want_a_url_is_told_who_has_it(world):
    job = world.conflict()

    assert (job.state, job.failure.code) == (State.NEEDS_MANUAL_REPAIR, "url_conflict")
    assert job.failure.message == "Its URL is already used by “Ashford” (Kent)."
    assert world.fields(2)["path"] == "/ashford/"
    assert "in Kent." in world.html("/ashford/")


def test_paths_that_differ_only_in_case_conflict(world, editor):
    repair(editor, world.conflict(), values={"path": "/ASHFORD/"}, reason="Try.")
    world.run()

    assert world.job(2).failure.code == "url_conflict"


def test_the_same_text_does_not_go_live_twice_even_at_another_url(world, editor):
    job = world.run(town(1, "Deal"), town(2, "Deal"))
    assert [p["code"] for p in job.failure.problems] == ["duplicate_content", "url_conflict"]

    repair(editor, job, values={"path": "/deal-2/"}, reason="Try.")
    world.run()
    assert [p["code"] for p in world.job(2).failure.problems] == ["duplicate_content"]

    repair(editor, job, values={"canonical": "/deal/"}, reason="It is a copy.")
    world.run()
    assert (world.job(2).state, world.sitemap()) == (State.COMPLETED, ["/deal/"])


def test_jobs_that_race_for_a_url_cannot_both_get_it(committed, world):
    world.add(*(town(n, "Ashford", f"County {n}") for n in range(6)))

    def worker(job_id):
        with Shift() as shift:
            return shift.run_job(job_id)

    ids = Job.objects.values_list("pk", flat=True)
    assert at_once(*(lambda pk=pk: worker(pk) for pk in ids)) == [True] * 6
    outcomes = [job.failure.code if job.failure else job.state for job in Job.objects.all()]
    assert sorted(outcomes) == ["completed", *["url_conflict"] * 5]


@pytest.mark.parametrize("letting_go", ["abandoned", "moved"])
def test_a_released_url_goes_to_the_job_that_wanted_it(world, editor, script, letting_go):
    from jobs.sdk import StepError

    world.apply(steps=with_step("scripted"))
    script.append(StepError("invalid_field", "Not yet."))
    assert world.conflict().failure.code == "url_conflict"

    if letting_go == "abandoned":
        abandon(editor, world.job(1), reason="Not wanted.")
    else:
        repair(editor, world.job(1), values={"path": "/other/"}, reason="Moved.")
    world.run()

    assert world.job(2).state == State.COMPLETED
    assert "in Surrey." in world.html("/ashford/")


def test_a_live_page_keeps_its_url_when_its_source_changes(world):
    world.run(town(1, "Deal"))
    job = world.run(town(1, "Deal-on-Sea"))

    assert job.page.path == "/deal/"
    assert "Deal-on-Sea is" in world.html("/deal/")


def test_a_person_can_move_a_live_page_and_its_old_url_redirects(world, editor):
    world.run(town(1, "Deal"))
    job = world.run(town(1, "Deal", region=""))
    repair(editor, job, values={"path": "kent/deal", "region": "Kent"}, reason="Moved.")
    world.run()

    assert 'content="0; url=https://atlas.example/kent/deal/"' in world.html("/deal/")
    assert world.sitemap() == ["/kent/deal/"]
    newcomer = world.run(town(2, "Deal", "New Jersey"))
    assert newcomer.failure.message == "Its URL still redirects to “Deal” (1)."
    assert world.breaches() == []


def test_a_template_that_gives_no_usable_path_stops_the_job(world):
    world.apply(templates={"title": "T", "body": "B", "path": "/{{ name }}/"})
    failure = world.run(town(1, "../../etc")).failure

    assert (failure.code, failure.fields) == ("invalid_path", ["path"])


def test_a_page_has_its_drafted_title_from_the_moment_that_it_holds_a_url(world, monkeypatch):
    titles, reserve = [], reservations.reserve

    def noting_the_title(page, wish):
        titles.append(Page.objects.get().title)
        return reserve(page, wish)

    monkeypatch.setattr(reservations, "reserve", noting_the_title)
    world.apply(templates={"title": "{{ name }}, {{ region }}", "body": "Text."})
    world.run(town(1, "Deal"))

    assert titles == ["Deal, Kent"]


def test_a_page_on_hold_is_listed_under_the_title_that_it_will_have(world):
    world.apply(templates={"title": "{{ name }}, {{ region }}", "body": "Text."})
    world.add(town(1, "Deal"), hold=True)

    assert world.page(1).title == "Deal, Kent"
