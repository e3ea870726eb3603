"""A colleague edits one part of a post in WordPress, while we change another."""

import pytest

from jobs.models import State
from repair.actions.abandon import abandon
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.repair import repair
from repair.actions.resolve_conflict import resolve_conflict
from tests.support.pages import parse, text_of
from tests.support.scenario import AS_GIVEN, article
from tests.support.wordpress.reading import head_of, warnings_of
from tests.wordpress.test_seo_fields import SEO, WHY, edit


def test_adopting_takes_what_they_changed_and_still_sends_the_rest(scenario, wordpress, editor):
    wordpress.activate("shop", "mendery", "yoast")
    scenario.site |= {"post_type": "mover"}
    scenario.apply(**AS_GIVEN, site_fields={"meta.price": "price"})
    scenario.run(article(1, price="10", **SEO))
    [post] = wordpress.posts("movers")
    wordpress.set_meta(post, "_yoast_wpseo_title", "Theirs")

    job = scenario.run(article(1, price="20", body="Second.", **SEO))
    resolve_conflict(editor, job, choice="adopt", **WHY)
    scenario.run()
    [post] = wordpress.posts("movers")
    assert (post["meta"]["price"], "Second." in post["content"]["raw"]) == (20, True)
    assert [each.field for each in scenario.page(1).overrides.all()] == ["seo_title"]

    job = scenario.run(article(1, price="30", title="Third", **SEO))
    [post] = wordpress.posts("movers")
    assert (job.state, post["meta"]["price"], post["title"]["raw"]) == ("completed", 30, "Third")
    assert head_of(wordpress, job.page.url)["title"] == "Theirs"


def test_abandoning_after_adopting_keeps_theirs_and_drops_ours(scenario, wordpress, editor):
    wordpress.activate("mendery")
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, **SEO))
    wordpress.set_meta(wordpress.post(), "_mendery_title", "Theirs")
    job = scenario.run(article(1, body="Never meant.", **SEO))

    abandon(editor, resolve_conflict(editor, job, choice="adopt", **WHY), **WHY)
    assert edit(scenario, editor, tags="new").state == State.COMPLETED

    assert "Text 1." in wordpress.post()["content"]["raw"]
    assert head_of(wordpress, job.page.url)["title"] == "Theirs"


def test_an_adopted_excerpt_becomes_the_description(scenario, wordpress, editor):
    wordpress.activate("mendery")
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, **SEO))
    wordpress.call("POST", f"posts/{wordpress.post()['id']}", excerpt="Their summary.")

    resolve_conflict(editor, edit(scenario, editor, body="New."), choice="adopt", **WHY)
    scenario.run()
    edit(scenario, editor, tags="new")

    assert (scenario.job(1).state, wordpress.post()["excerpt"]["raw"]) == (
        "completed",
        "Their summary.",
    )
    assert head_of(wordpress, scenario.page(1).url)["description"] == "Their summary."


def test_the_screen_names_a_changed_part_that_it_cannot_show(scenario, wordpress, editor, as_):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1, tags="ours"))
    wordpress.call("POST", f"posts/{wordpress.post()['id']}", tags=[], title="Theirs")

    screen = as_(editor).get(edit(scenario, editor, body="New.").get_absolute_url())
    assert "Changed there too, and not shown here: tags." in text_of(screen, ".versions")


@pytest.mark.parametrize("choice", ["overwrite", "adopt"])
def test_their_noindex_is_a_conflict(scenario, wordpress, editor, choice):
    wordpress.activate("mendery", "yoast")
    scenario.apply(**AS_GIVEN)
    url = scenario.run(article(1)).page.url
    wordpress.set_meta(wordpress.post(), "_yoast_wpseo_meta-robots-noindex", "1")

    job = edit(scenario, editor, body="New.")
    assert (job.code, "New." in wordpress.post()["content"]["raw"]) == ("cms_conflict", False)
    resolve_conflict(editor, job, choice=choice, **WHY)
    scenario.run()

    assert (scenario.job(1).state, "New." in wordpress.post()["content"]["raw"]) == (
        "completed",
        True,
    )
    hidden = (head_of(wordpress, url)["noindex"], scenario.page(1).visibility == "unlisted")
    assert hidden == (choice == "adopt",) * 2


def test_rank_maths_other_rules_outlast_our_noindex(scenario, wordpress, editor):
    wordpress.activate("rank-math")
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1))
    rules = "['index', 'nofollow']"
    wordpress.run(f"update_post_meta({wordpress.post()['id']}, 'rank_math_robots', {rules});")

    for action in (unlist, restore):
        action(editor, job, **WHY)
        scenario.run()
        said = parse(wordpress.visit(job.page.url)).css_first("meta[name=robots]").attrs["content"]
        assert ("nofollow" in said, "noindex" in said) == (True, action is unlist)


def test_a_rank_math_value_that_they_set_on_a_hidden_post_stays(scenario, wordpress, editor):
    wordpress.activate("rank-math")
    scenario.apply(**AS_GIVEN)
    withdraw(editor, job := scenario.run(article(1, **SEO)), **WHY)
    scenario.run()
    wordpress.set_meta(wordpress.post(), "rank_math_title", "Theirs")

    repair(editor, restore(editor, job, **WHY), values={"seo_title": "Ours, anew"}, **WHY)
    scenario.run()

    assert head_of(wordpress, job.page.url)["title"] == "Theirs"
    assert any("keeps the SEO title that someone" in each for each in warnings_of(scenario.job(1)))
