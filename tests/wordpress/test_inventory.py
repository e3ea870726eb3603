from io import StringIO

import pytest
from django.core.management import call_command

from jobs.connectors.wordpress.site import WordPressSite
from jobs.errors import Refusal
from jobs.models import Page, SitePost, State
from repair.actions.adopt import adopt_posts
from repair.actions.repair import repair
from repair.actions.revise import revise
from tests.support.pages import parse, text_of
from tests.support.scenario import AS_GIVEN, article
from tests.support.wordpress import PASSWORD_ENV

WHY = {"reason": "Because."}
BLOCKS = (
    "<!-- wp:paragraph --><p>Kept [caption]as it is[/caption].</p><!-- /wp:paragraph -->\n"
    '<iframe src="about:blank"></iframe><script>alert(1)</script>'
)


def read_again():
    call_command("inventory", "atlas", stdout=(output := StringIO()))
    return output.getvalue()


def test_the_inventory_is_read_whole_kept_current_and_never_written(scenario, wordpress):
    wordpress.fill(55)
    wordpress.write("About", "pages")
    wordpress.write("Unfinished", status="draft")
    scenario.apply(**AS_GIVEN)
    scenario.run()
    assert (SitePost.objects.count(), SitePost.objects.filter(public=True).count()) == (57, 56)
    assert wordpress.proxy.writes == []

    scenario.run(article(1))
    wordpress.call("DELETE", "posts/1")
    assert read_again() == "atlas holds 56 posts and pages besides ours.\n"


def test_its_posts_count_for_conflicts_before_any_write_and_can_be_linked_to(scenario, wordpress):
    wordpress.fill(2)
    scenario.apply(**AS_GIVEN)
    scenario.run()
    scenario.run(article(1, path="/OLD-1/"), article(2, link_targets="/old-2/"))

    failure = scenario.job(1).failure
    assert (failure.code, failure.step) == ("cms_conflict", "assign_url")
    link = parse(wordpress.visit(scenario.page(2).url)).css_first(".entry-content li a")
    assert (link.text(), link.attrs["href"]) == ("Old 2", f"{wordpress.url}/old-2/")


def test_an_adopted_post_keeps_whatever_is_not_edited(scenario, wordpress, as_, lead):
    theirs = wordpress.write("Тест &amp; more", slug="тест", content=BLOCKS)
    pipeline = scenario.apply(**AS_GIVEN)
    scenario.run()
    adopt_posts(lead, pipeline, posts=[str(theirs["id"])], **WHY)
    scenario.run()

    key = f"post-{theirs['id']}"
    job = scenario.job(key)
    assert (job.state, job.page.url, job.page.title) == ("completed", theirs["link"], "Тест & more")
    assert (wordpress.proxy.writes, SitePost.objects.count(), scenario.breaches()) == ([], 0, [])

    job = revise(lead, job, **WHY)
    assert (
        "<script"
        not in parse(as_(lead).get(job.get_absolute_url())).css_first("iframe").attrs["srcdoc"]
    )
    repair(lead, job, values={"title": "Better"}, **WHY)
    scenario.run()
    post = wordpress.post()
    assert scenario.job(key).state == State.COMPLETED
    assert (post["title"]["raw"], post["content"]["raw"]) == ("Better", BLOCKS)
    assert (post["slug"], post["excerpt"]["raw"]) == (theirs["slug"], "")


def test_many_are_adopted_from_the_console_and_those_that_cannot_be_say_why(
    scenario, wordpress, as_, lead
):
    wordpress.fill(4)
    scenario.apply(**AS_GIVEN)
    scenario.run()
    scenario.run(article(1, path="/old-3/"))

    client = as_(lead)
    client.post("/sites/atlas/", {"do": "adopt", "pipeline": "towns"} | WHY)
    scenario.run()

    assert Page.objects.filter(visibility="published").count() == 3
    assert "Not adopted. “Article 1” wants its URL." in text_of(
        client.get("/sites/atlas/"), ".rows"
    )
    with pytest.raises(Refusal, match="would rewrite them"):
        adopt_posts(lead, scenario.apply("templated"), **WHY)


def test_a_site_that_cannot_be_read_says_so(scenario, wordpress, as_, viewer, monkeypatch):
    monkeypatch.setenv(PASSWORD_ENV, "not the password")
    scenario.apply(**AS_GIVEN)
    scenario.run()

    assert "could not be read. atlas did not accept" in text_of(as_(viewer).get("/sites/atlas/"))


def test_the_sites_screen_waits_while_the_first_posts_are_read(
    scenario, wordpress, editor, as_, monkeypatch
):
    list_posts, during = WordPressSite.list_posts, []

    def waiting():
        return "being read now" in text_of(as_(editor).get("/sites/atlas/"))

    def looked_at(connector, cursor):
        during.append(waiting())
        return list_posts(connector, cursor)

    monkeypatch.setattr(WordPressSite, "list_posts", looked_at)
    scenario.apply(**AS_GIVEN)
    scenario.run()

    assert (set(during), waiting()) == ({True}, False)
