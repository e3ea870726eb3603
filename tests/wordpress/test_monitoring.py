import pytest
from django.core.management import CommandError

from jobs.models import Job, Page, SitePost, State
from repair.actions.hide import withdraw
from repair.actions.repair import repair
from repair.actions.resolve_conflict import resolve_conflict
from tests.support.scenario import AS_GIVEN, article

QUICKLY = {"per_minute": 60_000, "links": "site"}


def test_a_post_of_the_inventory_with_a_broken_link_gets_one_job_and_is_mended(
    scenario, wordpress, editor
):
    sound = wordpress.write("Sound")
    wordpress.write("Faulty", content=f'<a href="{sound["link"]}">a</a> <a href="/zzz/">b</a>')
    scenario.apply(monitor=QUICKLY, **AS_GIVEN)
    scenario.run()

    assert scenario.recheck() == {"pages": 2, "sound": 1, "opened": 1}
    assert scenario.recheck() == {"pages": 2, "sound": 1, "faulty": 1}
    job = Job.objects.get(closed_at=None)
    assert (job.page.title, len(job.failure.problems)) == ("Faulty", 1)
    assert (SitePost.objects.get().title, wordpress.proxy.writes) == ("Sound", [])

    repair(editor, job, values={"body": f"[a]({sound['link']})"}, reason="It never existed.")
    scenario.run()
    assert scenario.job(job.page.key).state == State.COMPLETED
    assert "zzz" not in wordpress.visit(job.page.url).text
    assert len(wordpress.posts()) == 2


def test_a_trashed_post_is_found_and_comes_back_only_when_a_person_says_so(
    scenario, wordpress, editor
):
    scenario.apply(monitor=QUICKLY, **AS_GIVEN)
    page = scenario.run(article(1)).page
    wordpress.call("DELETE", f"posts/{page.remote_id}")
    Page.objects.update(modified_at=None)  # It need not wait for the site to settle.

    scenario.recheck()
    repair(editor, scenario.job(1), reason="Look.")
    scenario.run()
    assert scenario.codes(1) == ["page_missing", "cms_conflict"]

    resolve_conflict(editor, scenario.job(1), choice="overwrite", reason="It was a slip.")
    scenario.run()
    assert (scenario.job(1).state, wordpress.visit(page.url).status_code) == (State.COMPLETED, 200)


def test_a_site_that_is_down_opens_no_job(scenario, wordpress):
    wordpress.write("Theirs")
    scenario.apply(monitor=QUICKLY, **AS_GIVEN)
    scenario.run()

    wordpress.maintenance(on=True)
    with pytest.raises(CommandError, match=r"No page could be rechecked.*503"):
        scenario.recheck()
    wordpress.maintenance(on=False)

    assert not Job.objects.exists()


def test_links_to_a_withdrawn_post_are_mended_but_not_over_someones_edit(
    scenario, wordpress, editor
):
    scenario.apply(monitor=QUICKLY, links={"related": 2, "by": "region"}, **AS_GIVEN)
    scenario.run(*(article(key, region="Kent") for key in (1, 2, 3)))
    gone, mended, edited = (scenario.page(key) for key in (1, 2, 3))
    wordpress.call("POST", f"posts/{edited.remote_id}", content="Their words.")
    withdraw(editor, scenario.job(1), reason="Wrong.")
    scenario.run()

    assert "related-pages" not in wordpress.visit(mended.url).text
    assert "Their words." in wordpress.visit(edited.url).text
    assert scenario.breaches() == [
        f"Pages whose related links name a page that is not live, by id: {edited.pk}."
    ]

    assert not scenario.page(1).is_still_shown
    wordpress.call("POST", f"posts/{gone.remote_id}", status="publish")
    scenario.recheck()
    assert scenario.page(1).is_still_shown
