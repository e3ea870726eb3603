"""Our own related links follow a page that moves, and drop one that goes, by themselves."""

import pytest
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from jobs.models import Dependency, Job, Page, PageLink, Pipeline, State
from jobs.publishing import hiding, mending
from repair.actions.hide import unlist, withdraw
from repair.actions.hold import hold, release_hold
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.actions.take_url import take_url
from tests.support.lost_work import lost_in_a_restore
from tests.support.pages import text_of
from tests.support.scenario import town

WHY = {"reason": "Because."}
SITE = "https://atlas.example"


def links_in(html):
    found = LexborHTMLParser(html).css(".related-pages a")
    return [a.attrs["href"].removeprefix(SITE) for a in found]


def ring(scenario, **more):
    """Town 3 links to 2 and 1, and 2 links to 1."""
    scenario.apply(links={"related": 2, "by": "region", "heading": "Nearby"}, **more)
    scenario.run(town(1), town(2), town(3))


def move(editor, job, **why):
    repair(editor, revise(editor, job, **why), values={"path": "/moved/"}, **why)


def make_due():
    PageLink.objects.exclude(due_at=None).update(due_at=timezone.now())


@pytest.mark.parametrize("kind", ["static", "webhook"])
@pytest.mark.parametrize(("change", "now"), [(withdraw, []), (unlist, []), (move, ["/moved/"])])
def test_links_are_mended_at_once_and_open_no_job(scenario, cms, editor, kind, change, now):
    if kind == "webhook":
        scenario.use_webhook(cms)
    ring(scenario)
    change(editor, scenario.job(1), **WHY)
    scenario.run()

    second, third = (
        scenario.html(f"/town-{n}/") if kind == "static" else cms.live(n)["html"] for n in "23"
    )
    assert (links_in(second), links_in(third)) == (now, ["/town-2/", *now])
    assert ("Nearby" in second, "Nearby" in third) == (bool(now), True)
    assert (Job.objects.exclude(page__key="1").count(), scenario.breaches()) == (2, [])


def test_a_link_follows_its_page_and_not_the_url_that_another_has_taken(scenario, editor):
    ring(scenario)
    take_url(editor, scenario.run(town(4, "Town 1", "Fife")), **WHY)
    scenario.run()
    assert links_in(scenario.html("/town-2/")) == [scenario.page(1).path] != ["/town-1/"]

    scenario.run(town(2, unused="changed"))
    assert "/town-1/" not in links_in(scenario.html("/town-2/"))


def test_an_unfinished_edit_is_neither_waited_for_nor_published(scenario, editor):
    ring(scenario)
    job = revise(editor, scenario.job(3), **WHY)
    repair(editor, job, values={"body": "Unfinished."}, rerun=None, **WHY)
    withdraw(editor, scenario.job(1), **WHY)
    scenario.run()

    html = scenario.html("/town-3/")
    assert (links_in(html), "Unfinished" in html) == (["/town-2/"], False)
    assert scenario.job(3).state == State.PAUSED
    assert not scenario.job(3).events.filter(action="published").exists()
    repair(editor, scenario.job(3), **WHY)
    scenario.run()
    html = scenario.html("/town-3/")
    assert (links_in(html), "Unfinished" in html) == (["/town-2/"], True)


def test_an_unlisted_page_is_mended_and_a_withdrawn_one_stays_down(scenario, editor):
    ring(scenario)
    withdraw(editor, scenario.job(2), **WHY)
    unlist(editor, scenario.job(3), **WHY)
    withdraw(editor, scenario.job(1), **WHY)
    scenario.run()

    html = scenario.html("/town-3/")
    assert (links_in(html), "noindex" in html) == ([], True)
    assert not (scenario.folder / "town-2/index.html").exists()


def test_a_pass_takes_only_so_many_pages(scenario, editor, monkeypatch):
    ring(scenario)
    monkeypatch.setattr(mending, "ROWS_PER_PASS", 1)
    withdraw(editor, scenario.job(1), **WHY)
    hiding.hide_pages()

    assert [mending.mend_links() for _ in range(3)] == [1, 1, 0]


@pytest.mark.parametrize("fault", [(401,), "lose reply", "drop"])
def test_a_site_that_fails_is_asked_again_and_that_is_said(scenario, cms, as_, editor, fault):
    scenario.use_webhook(cms)
    scenario.apply(links={"related": 2, "by": "region"})
    scenario.run(town(1), town(2))
    withdraw(editor, scenario.job(1), **WHY)
    hiding.hide_pages()
    cms.faults.append(fault)
    scenario.run()
    assert scenario.breaches() == [
        f"Pages whose related links name a page that is not live, by id: {scenario.page(2).pk}."
    ]
    screen = text_of(as_(editor).get(f"/sites/{scenario.page(2).site.name}/"))
    assert f"a related link to mend. “Town 2”: {PageLink.objects.get().error}" in screen

    make_due()
    scenario.run()
    assert (links_in(cms.live("2")["html"]), scenario.breaches()) == ([], [])


@pytest.mark.parametrize("model", [Pipeline, Dependency])
def test_mending_waits_out_a_hold_and_the_site_says_so(scenario, as_, editor, engineer, model):
    ring(scenario)
    withdraw(editor, scenario.job(1), **WHY)
    hiding.hide_pages()
    hold(engineer, model.objects.get(), **WHY)
    scenario.run()

    assert links_in(scenario.html("/town-2/")) == ["/town-1/"]
    said = "2 live pages still have a related link to mend. Mending waits while"
    assert said in text_of(as_(editor).get("/sites/atlas/"))

    release_hold(engineer, model.objects.get(), **WHY)
    scenario.run()
    assert links_in(scenario.html("/town-2/")) == []
    assert "link to mend" not in text_of(as_(editor).get("/sites/atlas/"))


def test_after_a_restore_links_are_mended_but_no_later_text_is_replaced(scenario, editor):
    ring(scenario)
    with lost_in_a_restore():
        (scenario.folder / "town-1/index.html").unlink()
        repair(editor, revise(editor, scenario.job(3), **WHY), values={"body": "Later."}, **WHY)
        scenario.run()
    scenario.run()

    assert links_in(scenario.html("/town-2/")) == []
    assert "Later." in scenario.html("/town-3/")


def test_the_doctor_sees_a_dead_link_that_nothing_is_about_to_mend(scenario):
    ring(scenario)
    Page.objects.filter(key="2").update(visibility="unlisted")

    assert any("related links" in breach for breach in scenario.breaches())
