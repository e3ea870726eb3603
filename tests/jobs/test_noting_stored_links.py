"""Pages that release 0.1 stored get their links and spellings noted, and stay as they are."""

from importlib import import_module

import pytest
from django.apps import apps
from django.db.migrations import RunPython
from django.utils import timezone

from jobs.models import Page, PageLink, Reservation, Revision, Site, SitePost, State
from jobs.publishing import hiding, links
from jobs.publishing.redirects import old_to_new
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.operations.doctor import INHERITED_LINKS, examine
from tests.support.pages import text_of
from tests.support.scenario import town

WHY = {"reason": "Because."}
LEAVING = "0020_leave_inherited_links"


def migrate(*names):
    for name in names:
        for operation in import_module(f"jobs.migrations.{name}").Migration.operations:
            if isinstance(operation, RunPython):
                operation.code(apps, None)


def upgrade():
    PageLink.objects.all().delete()
    migrate("0005_note_links_and_spellings", "0019_note_the_upgrade", LEAVING)


def move(editor, job, **why):
    repair(editor, revise(editor, job, **why), values={"path": "/Town-1/"}, **why)


@pytest.fixture
def ring(scenario):
    """Town 3 links to 2 and 1, and 2 links to 1."""
    scenario.apply(links={"related": 2, "by": "region"})
    scenario.run(town(1), town(2), town(3))


@pytest.fixture
def upgraded_after(scenario, editor, ring):
    def change_town_1(change):
        PageLink.objects.all().delete()  # Release 0.1 knew of none, and so mended none.
        change(editor, scenario.job(1), **WHY)
        scenario.run()
        upgrade()

    return change_town_1


def warnings():
    return [each.detail for each in examine() if "upgrade" in each.detail]


def test_a_redirect_by_case_is_exported_and_a_withdrawn_page_is_looked_at(scenario, editor, ring):
    move(editor, scenario.job(1), **WHY)
    withdraw(editor, scenario.job(2), **WHY)
    scenario.run()
    Reservation.objects.update(spellings={})
    Page.objects.update(check_at=None)

    upgrade()

    assert scenario.page(2).check_at is not None
    moved = ("https://atlas.example/town-1/", "https://atlas.example/Town-1/")
    assert list(old_to_new(scenario.page(1).site)) == [moved]


@pytest.mark.parametrize("change", [withdraw, unlist, move])
def test_a_page_with_a_dead_link_is_left_until_a_person_has_it_mended(
    scenario, as_, editor, upgraded_after, change
):
    upgraded_after(change)
    before, client = (scenario.html("/town-3/"), Revision.objects.count()), as_(editor)
    scenario.run()

    assert (scenario.html("/town-3/"), Revision.objects.count()) == before
    assert ("/town-1/" in before[0], scenario.breaches()) == (True, [])
    assert warnings() == [INHERITED_LINKS.format(2)]
    assert "unlisted or withdrawn: Town 2; Town 3" in text_of(client.get("/sites/atlas/"))

    client.post("/sites/atlas/", {"do": "mend_links"})
    scenario.run()
    assert ("/town-1/" in scenario.html("/town-3/"), warnings()) == (False, [])
    again = client.post("/sites/atlas/", {"do": "mend_links"})
    assert "Nothing is left to ask for" in text_of(again)
    assert "before the upgrade" not in text_of(again)


@pytest.mark.usefixtures("watching")
def test_mending_waits_for_no_open_job(scenario, editor, viewer, api, upgraded_after):
    upgraded_after(withdraw)
    parked = revise(editor, scenario.job(3), **WHY)
    repair(editor, parked, values={"body": "Unfinished."}, rerun=None, **WHY)
    assert scenario.recheck()["opened"] == 1

    assert api(viewer, "sites/atlas/mend-links").status_code == 403
    answer = api(editor, "sites/atlas/mend-links")
    scenario.run()

    assert answer.json() == {"message": "Mending the related links of 2 pages."}
    html = scenario.html("/town-2/") + scenario.html("/town-3/")
    assert ("/town-1/" in html, "Unfinished" in html) == (False, False)
    assert (scenario.job(2).is_open, scenario.job(3).state) == (False, State.PAUSED)


def test_a_recheck_brings_such_a_page_to_an_editor(scenario, editor, upgraded_after):
    upgraded_after(withdraw)

    assert scenario.recheck()["opened"] == 2
    assert scenario.job(3).code == "broken_link"
    assert "/town-1/" in scenario.html("/town-3/")
    repair(editor, scenario.job(3), **WHY)
    scenario.run()
    assert ("/town-1/" in scenario.html("/town-3/"), scenario.job(3).is_open) == (False, False)


@pytest.mark.parametrize("change", [unlist, move])
def test_such_a_link_is_mended_when_its_page_is_withdrawn_later(
    scenario, editor, upgraded_after, change
):
    upgraded_after(change)
    withdraw(editor, scenario.job(1), **WHY)
    scenario.run()

    assert ("/town-1/" in scenario.html("/town-3/").lower(), warnings()) == (False, [])


def test_such_a_link_is_sound_again_when_its_page_is_restored(scenario, editor, upgraded_after):
    upgraded_after(withdraw)
    restore(editor, scenario.job(1), **WHY)
    scenario.run()

    assert ("/town-1/" in scenario.html("/town-3/"), warnings()) == (True, [])


@pytest.mark.parametrize("is_there", [True, False])
def test_a_link_to_a_post_is_mended_only_if_the_post_goes_after_the_upgrade(
    scenario, ring, is_there
):
    url, site = scenario.page(1).url, Site.objects.get()
    Page.objects.filter(key="1").update(url="", visibility="draft")
    Reservation.objects.filter(page__key="1").update(released_at=timezone.now())
    site.posts.create(remote_id="1", url=url, public=is_there, post={}, seen_in_round=0)
    upgrade()
    scenario.run()
    assert url in scenario.html("/town-3/")

    SitePost.objects.update(public=False)
    links.doubt_those_to_posts(site.pk)
    scenario.run()
    assert (url in scenario.html("/town-3/")) is not is_there


def test_a_link_that_died_since_the_upgrade_is_still_mended(scenario, editor, ring):
    migrate("0019_note_the_upgrade")
    withdraw(editor, scenario.job(1), **WHY)
    hiding.hide_pages()

    migrate(LEAVING)
    scenario.run()

    assert "/town-1/" not in scenario.html("/town-3/")
