"""No write, redirect, removal or restore replaces what another page holds."""

import pytest

from jobs.content.paths import clean_path
from jobs.models import Page, State
from jobs.pipelines.bound import current
from jobs.publishing import revisions
from jobs.publishing.redirects import old_to_new
from jobs.publishing.writes import Write
from repair.actions.abandon import abandon
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.actions.take_url import take_url
from tests.support.scenario import AS_GIVEN, article

WHY = {"reason": "Because."}
SITE = "https://atlas.example"


def give_away_the_alias(scenario, editor, alias="/old/", path="/old/"):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, aliases=alias))
    take_url(editor, scenario.run(article(2, path=path)), **WHY)
    scenario.run()
    assert scenario.job(2).state == State.COMPLETED


def move(scenario, editor, key, path):
    repair(editor, revise(editor, scenario.job(key), **WHY), values={"path": path}, **WHY)
    scenario.run()


def files(scenario):
    found = (file.relative_to(scenario.folder) for file in scenario.folder.rglob("*/*.html"))
    return sorted(f"/{file.parent}/" for file in found)


def exported(scenario):
    pairs = old_to_new(scenario.page(1).site)
    return [(old.removeprefix(SITE), new.removeprefix(SITE)) for old, new in pairs]


def doubt(editor, job, **why):
    Page.objects.filter(pk=job.page_id).update(needs_recheck=True)


@pytest.mark.parametrize("write", [unlist, withdraw, doubt])
@pytest.mark.parametrize(
    ("alias", "path"),
    [("/old/", "/old/"), ("/old/index.html", "/%6Fld"), ("/cafe\u0301/", "/caf%C3%A9/")],
)
def test_a_page_leaves_alone_the_alias_that_it_gave_away(scenario, editor, write, alias, path):
    give_away_the_alias(scenario, editor, alias, path)
    theirs = scenario.html(clean_path(path))
    if write is doubt:
        (scenario.folder / "article-1/index.html").unlink()
    write(editor, scenario.job(1), **WHY)
    scenario.run()

    assert (scenario.html(clean_path(path)), scenario.breaches()) == (theirs, [])
    assert scenario.page(1).hide_at is None


def test_a_webhook_is_not_told_of_an_alias_that_was_given_away(scenario, cms, editor):
    scenario.use_webhook(cms)
    give_away_the_alias(scenario, editor)
    unlist(editor, scenario.job(1), **WHY)
    scenario.run()

    assert (cms.live("1")["robots"], cms.live("1")["aliases"]) == ("noindex, follow", [])


@pytest.mark.parametrize("again", ["unlist", "withdraw", "import", "restore"])
def test_an_alias_that_was_given_away_stops_no_later_job(scenario, editor, again):
    give_away_the_alias(scenario, editor)
    (unlist if again == "unlist" else withdraw)(editor, scenario.job(1), **WHY)
    scenario.run()
    if again == "restore":
        restore(editor, scenario.job(1), **WHY)
    job = scenario.run(article(1, body="New.", aliases=""))

    assert (job.state, "Text 2." in scenario.html("/old/")) == (State.COMPLETED, True)


def test_a_write_that_was_prepared_before_its_alias_was_taken_leaves_it(scenario, editor):
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1, aliases="/old/"))
    site = current(job.pipeline).site
    slow = Write.of(job.page, revisions.live_revision(job.page), site, job)
    take_url(editor, scenario.run(article(2, path="/old/")), **WHY)
    scenario.run()
    slow.send(job.page, lambda: None)

    assert "Text 2." in scenario.html("/old/")


@pytest.mark.parametrize("field", ["path", "aliases"])
def test_index_html_is_the_same_page_however_often_it_is_written(scenario, field):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1))
    job = scenario.run(article(2, **{field: "/article-1/index.html/index.html"}))

    assert (job.code, "Text 1." in scenario.html("/article-1/")) == ("url_conflict", True)


@pytest.mark.parametrize("field", ["path", "aliases"])
def test_a_name_that_the_file_system_takes_for_another_pages_is_refused(scenario, field):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1))
    (scenario.folder / "twin").symlink_to("article-1")
    job = scenario.run(article(2, **{field: "/twin/"}))

    assert (job.code, job.field) == ("cms_conflict", field)
    assert ("Text 1." in scenario.html("/article-1/"), scenario.breaches()) == (True, [])


def test_a_move_by_case_alone_is_exported_follows_the_page_and_leaves_with_it(scenario, editor):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, path="/Deal/"))
    move(scenario, editor, 1, "/deal/")
    assert (exported(scenario), scenario.breaches()) == ([("/Deal/", "/deal/")], [])

    move(scenario, editor, 1, "/kent/")
    assert sorted(exported(scenario)) == [("/Deal/", "/kent/"), ("/deal/", "/kent/")]
    assert f"url={SITE}/kent/" in scenario.html("/Deal/")
    move(scenario, editor, 1, "/Deal/")
    assert sorted(exported(scenario)) == [("/deal/", "/Deal/"), ("/kent/", "/Deal/")]

    withdraw(editor, scenario.job(1), **WHY)
    scenario.run()
    assert (files(scenario), scenario.breaches()) == ([], [])


def test_an_alias_that_changes_its_case_keeps_both_spellings(scenario, editor):
    scenario.apply(**AS_GIVEN)
    for aliases in ("/Old/", "/old/", ""):
        scenario.run(article(1, aliases=aliases))
    assert sorted(exported(scenario)) == [("/Old/", "/article-1/"), ("/old/", "/article-1/")]

    withdraw(editor, scenario.job(1), **WHY)
    scenario.run()
    assert files(scenario) == []


def test_a_move_by_case_alone_keeps_the_page_where_both_names_are_one_file(scenario, editor):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, path="/Deal/"))
    (scenario.folder / "deal").symlink_to("Deal")
    move(scenario, editor, 1, "/deal/")
    unlist(editor, scenario.job(1), **WHY)
    scenario.run()

    assert ("Text 1." in scenario.html("/deal/"), scenario.breaches()) == (True, [])


@pytest.mark.parametrize("taken", [True, False])
def test_a_redirect_at_a_path_that_was_given_up_goes_with_the_pages_next_write(
    scenario, editor, taken
):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, aliases="/Old/"))
    take_url(editor, scenario.run(article(2, path="/old/")), **WHY)
    if not taken:
        abandon(editor, scenario.job(2), **WHY)
    withdraw(editor, scenario.job(1), **WHY)
    scenario.run()

    assert (files(scenario), scenario.breaches()) == (["/old/"] if taken else [], [])


def test_the_doctor_sees_a_redirect_in_the_place_of_another_page(scenario, editor):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, aliases="/old/"), article(2))
    (scenario.folder / "article-2/index.html").write_text(scenario.html("/old/"))

    assert "Files on atlas that lie where another page belongs: /article-2/." in scenario.breaches()


def test_the_doctor_sees_a_redirect_that_nothing_records(scenario, editor):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, aliases="/old/"))
    (scenario.folder / "Old").mkdir()
    (scenario.folder / "Old/index.html").write_text(scenario.html("/old/"))

    assert scenario.breaches() == ["Files on atlas that no page accounts for: /Old/."]
