"""A site's SEO plugins come and go while its pages are live."""

import pytest

from jobs.models import Site, State
from jobs.publishing import inventory
from repair.actions.hide import restore, unlist
from repair.actions.repair import repair
from repair.actions.revise import revise
from tests.support.batches import previewed, reasons, started
from tests.support.scenario import AS_GIVEN, article
from tests.support.wordpress.reading import head_of, warnings_of
from tests.wordpress.test_seo_fields import SEO, TITLE, WHY, edit

CHANGES = [
    ((), ("mendery",)),
    (("mendery",), ("mendery", "yoast")),
    (("mendery", "yoast"), ("mendery", "rank-math")),
    (("yoast",), ("rank-math",)),
]


def switch(wordpress, *plugins):
    wordpress.set_option("active_plugins", "a:0:{}")
    wordpress.activate(*plugins)


@pytest.mark.parametrize(("before", "after"), CHANGES, ids="+".join)
def test_a_roll_out_gives_live_pages_their_values_again(scenario, wordpress, lead, before, after):
    wordpress.activate(*before)
    scenario.apply(**AS_GIVEN)
    url = scenario.run(article(1, **SEO)).page.url
    switch(wordpress, *after)
    assert head_of(wordpress, url)["title"] != TITLE

    inventory.read_again(Site.objects.get())
    scenario.run()
    started(lead, "roll_out", {"list": "pages"})
    scenario.run_out_the_retries()

    head = head_of(wordpress, url)
    assert (head["title"], head["description"]) == (TITLE, SEO["description"])
    assert (scenario.job(1).state, scenario.codes(1)) == (State.COMPLETED, [])


@pytest.mark.parametrize(("before", "after"), CHANGES[:3], ids="+".join)
def test_a_rerun_notices_by_itself(scenario, wordpress, editor, before, after):
    wordpress.activate(*before)
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1, **SEO))
    switch(wordpress, *after)

    repair(editor, revise(editor, job, **WHY), **WHY)
    scenario.run_out_the_retries()

    assert scenario.job(1).state == State.COMPLETED
    assert head_of(wordpress, job.page.url)["title"] == TITLE


def test_an_unlisted_page_that_lost_its_noindex_is_found_and_mended(scenario, wordpress, editor):
    wordpress.activate("mendery")
    scenario.apply(**AS_GIVEN)
    unlist(editor, job := scenario.run(article(1)), **WHY)
    scenario.run()
    switch(wordpress, "mendery", "yoast")

    scenario.recheck()
    assert scenario.job(1).code == "missing_noindex"
    repair(editor, scenario.job(1), **WHY)
    scenario.run_out_the_retries()

    assert scenario.job(1).state == State.COMPLETED
    assert head_of(wordpress, job.page.url)["noindex"]


@pytest.mark.parametrize("new", ["Another", ""])
def test_a_value_that_could_not_be_sent_follows_once_it_can(scenario, wordpress, editor, new):
    wordpress.activate("mendery", "yoast")
    scenario.apply(**AS_GIVEN)
    url = scenario.run(article(1, post_type="page", seo_title="First")).page.url
    switch(wordpress, "yoast")

    job = edit(scenario, editor, seo_title=new)
    assert any("could not be sent the SEO title" in each for each in warnings_of(job))
    assert (job.state, head_of(wordpress, url)["title"]) == (State.COMPLETED, "First")

    switch(wordpress, "mendery", "yoast")
    assert edit(scenario, editor, body="New text.").state == State.COMPLETED
    assert head_of(wordpress, url)["title"].startswith(new or "Article 1")


def test_a_noindex_that_cannot_be_taken_off_stops_the_restore(scenario, wordpress, editor):
    wordpress.activate("mendery", "yoast")
    scenario.apply(**AS_GIVEN)
    unlist(editor, job := scenario.run(article(1)), **WHY)
    scenario.run()
    switch(wordpress, "yoast")

    restore(editor, job, **WHY)
    scenario.run()
    assert "noindex cannot be taken off" in scenario.job(1).failure.message
    assert scenario.page(1).visibility == "unlisted"

    switch(wordpress, "mendery", "yoast")
    repair(editor, scenario.job(1), **WHY)
    scenario.run_out_the_retries()
    assert (scenario.job(1).state, head_of(wordpress, job.page.url)["noindex"]) == (
        "completed",
        False,
    )


@pytest.mark.parametrize("action", ["roll_out", "refresh_links"])
def test_a_batch_skips_a_post_that_would_not_change(scenario, wordpress, lead, action):
    scenario.apply(**AS_GIVEN)
    scenario.run(article(1))

    batch = previewed(lead, action, {"list": "pages"})

    assert reasons(batch) == {"1": "The page would not change."}
