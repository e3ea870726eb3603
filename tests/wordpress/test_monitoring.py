import pytest
from django.core.management import CommandError

from jobs.models import Job, Page, SitePost, State
from repair.actions.repair import repair
from repair.actions.resolve_conflict import resolve_conflict
from tests.support.world import AS_GIVEN, article

pytestmark = pytest.mark.database("sqlite")
QUICKLY = {"per_minute": 60_000, "links": "site"}


def test_a_post_of_the_inventory_with_a_broken_link_gets_one_job_and_is_mended(
    world, wordpress, editor
):
    sound = wordpress.write("Sound")
    wordpress.write("Faulty", content=f'<a href="{sound["link"]}">a</a> <a href="/zzz/">b</a>')
    world.apply(monitor=QUICKLY, **AS_GIVEN)
    world.run()

    assert world.recheck() == {"pages": 2, "sound": 1, "opened": 1}
    assert world.recheck() == {"pages": 2, "sound": 1, "faulty": 1}
    job = Job.objects.get(closed_at=None)
    assert (job.page.title, len(job.failure.problems)) == ("Faulty", 1)
    assert (SitePost.objects.get().title, wordpress.proxy.writes) == ("Sound", [])

    repair(editor, job, values={"body": f"[a]({sound['link']})"}, reason="It never existed.")
    world.run()
    assert world.job(job.page.key).state == State.COMPLETED
    assert "zzz" not in wordpress.visit(job.page.url).text
    assert len(wordpress.posts()) == 2


def test_a_trashed_post_is_found_and_comes_back_only_when_a_person_says_so(
    world, wordpress, editor
):
    world.apply(monitor=QUICKLY, **AS_GIVEN)
    page = world.run(article(1)).page
    wordpress.call("DELETE", f"posts/{page.remote_id}")
    Page.objects.update(modified_at=None)  # It need not wait for the site to settle.

    world.recheck()
    repair(editor, world.job(1), reason="Look.")
    world.run()
    assert world.codes(1) == ["page_missing", "cms_conflict"]

    resolve_conflict(editor, world.job(1), choice="overwrite", reason="It was a slip.")
    world.run()
    assert (world.job(1).state, wordpress.visit(page.url).status_code) == (State.COMPLETED, 200)


def test_a_site_that_is_down_opens_no_job(world, wordpress):
    wordpress.write("Theirs")
    world.apply(monitor=QUICKLY, **AS_GIVEN)
    world.run()

    wordpress.maintenance(on=True)
    with pytest.raises(CommandError, match=r"No page could be rechecked.*503"):
        world.recheck()
    wordpress.maintenance(on=False)

    assert not Job.objects.exists()
