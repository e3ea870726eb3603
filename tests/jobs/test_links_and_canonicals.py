"""What a page may point at, and which pages deserve to be indexed."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from jobs.models import Scope, State
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.make_canonical import make_canonical
from repair.actions.repair import repair
from repair.actions.revise import revise
from tests.support.batches import counts, started
from tests.support.pages import text_of
from tests.support.scenario import town, with_step

WHY = {"reason": "Because."}
SITE = "https://atlas.example"
BY_REGION = {"related": 2, "by": "region"}


def links(scenario, key):
    page = LexborHTMLParser(scenario.html(f"/town-{key}/"))
    return [int(a.attrs["href"].split("-")[-1][:-1]) for a in page.css("main li a")]


def test_related_pages_are_live_and_indexable_and_the_same_however_often_it_runs(scenario, editor):
    scenario.apply(links=BY_REGION)
    hidden, stuck = town(2, robots="noindex"), town(3, canonical="nonsense")
    job = scenario.run(town(1), hidden, stuck, town(4, region="Fife"), town(5), town(6), town(7))
    assert [links(scenario, key) for key in (1, 4, 5, 7)] == [[], [], [1], [6, 5]]

    html = scenario.html("/town-7/")
    repair(editor, revise(editor, job, **WHY), rerun=Scope.JOB, **WHY)
    scenario.run()
    assert scenario.html("/town-7/") == html


def test_a_batch_refreshes_only_the_links_that_would_change(scenario, editor):
    scenario.apply(links=BY_REGION)
    scenario.run(*map(town, range(1, 5)))

    batch = started(editor, "refresh_links", {"list": "pages"})
    scenario.run()
    assert counts(batch) == {"succeeded": 2, "skipped": 2}
    assert [links(scenario, key) for key in range(1, 5)] == [[4, 3], [1, 4], [2, 1], [3, 2]]
    assert "draft" not in scenario.steps_run(1)


def test_a_jobs_own_targets_are_found_by_url_old_path_or_key_and_dead_ones_left_out(scenario):
    scenario.run(town(1), town(2, aliases="/old/"), town(3, "Town <3>"), town(4, robots="noindex"))
    names = [f"{SITE}/town-1/", "/old", "3", "/town-4/", "https://other.example/"]
    job = scenario.run(town(5, link_targets="; ".join(names)))

    assert links(scenario, 5) == [1, 2, 3]
    assert "Town &lt;3&gt;" in scenario.html("/town-5/")
    assert len(job.attempts.get(step="link").warnings) == 2


def test_a_target_that_goes_between_the_checks_and_the_write_is_not_linked_to(
    scenario, editor, script
):
    scenario.apply(links=BY_REGION, steps=with_step("scripted", before="publish"))
    first = scenario.run(town(1))
    script.append(lambda context: withdraw(editor, first, **WHY) and None)
    job = scenario.run(town(2))

    assert (job.state, scenario.codes(2), links(scenario, 2)) == (
        "completed",
        ["revision_outdated"],
        [],
    )


def test_a_column_named_links_is_not_rendered(scenario):
    scenario.apply(steps=["draft", "assign_url", "preflight", "publish"])
    scenario.add_files(
        {"a.md": "---\nname: Town 1\nregion: Kent\nlinks: [https://a.example/ A]\n---"}
    )
    scenario.run()

    assert "a.example" not in scenario.html("/town-1/")


@pytest.mark.parametrize(
    ("target", "why"),
    [
        ("/nowhere/", "names no page of the site."),
        ("/town-2/", "“Town 2”, which is not indexable."),
        ("/town-3/", "“Town 3”, which names another page as its own canonical."),
        ("/old/", "“Town 1”, which has moved."),
    ],
)
def test_a_canonical_must_name_a_live_indexable_page_directly(scenario, as_, editor, target, why):
    scenario.run(town(1, aliases="/old/"), town(2, robots="noindex"), town(3, canonical="/town-1"))
    job = scenario.run(town(4, canonical=target))

    assert (job.failure.code, job.failure.fields) == ("invalid_canonical", ["canonical"])
    assert job.failure.message.endswith(why)
    suggested = f"Suggested: {SITE}/town-1/" in text_of(as_(editor).get(job.get_absolute_url()))
    assert suggested == (target in ("/town-3/", "/old/"))


@pytest.mark.parametrize("target", ["/town-2/", "/town-3/"])
def test_a_page_that_others_name_cannot_start_a_loop_or_a_chain(scenario, target):
    scenario.run(town(1), town(2, canonical="/town-1/"), town(3))
    job = scenario.run(town(1, canonical=target))

    assert (job.failure.code, job.page.visibility) == ("invalid_canonical", "published")


def test_a_page_waits_for_its_canonical_and_is_reopened_when_that_goes(scenario, editor):
    target = scenario.run(town(1, canonical="/town-2/"), town(2))
    assert (scenario.codes(1), scenario.job(1).state) == (["invalid_canonical"], State.COMPLETED)

    unlist(editor, target, **WHY)
    scenario.run()
    assert scenario.job(1).failure.message.endswith("is not indexable.")
    restore(editor, target, **WHY)
    scenario.run()
    assert scenario.job(1).state == State.COMPLETED


def test_one_click_publishes_a_duplicate_under_its_original(scenario, editor):
    make_canonical(editor, scenario.run(town(1, "Deal"), town(2, "Deal")), **WHY)
    scenario.run()

    page = scenario.page(2)
    assert (page.path, page.canonical, scenario.sitemap()) == (
        "/deal-2/",
        f"{SITE}/deal/",
        ["/deal/"],
    )


@pytest.mark.parametrize(
    ("rules", "held", "unlisted"),
    [
        ({"min_words": 8}, "thin_content", False),
        ({"min_words": 8, "thin": "unlist"}, None, True),
        ({"compare": ["region"]}, "duplicate_content", False),
        ({"compare": ["region"], "duplicate": "unlist"}, None, True),
        ({"min_words": 7}, None, False),
    ],
)
def test_a_thin_or_duplicate_page_is_held_or_unlisted_as_its_pipeline_says(
    scenario, rules, held, unlisted
):
    scenario.apply(eligibility=rules)
    job = scenario.run(town(1, "A long name"), town(2))

    assert (job.failure and job.failure.code, job.page.visibility == "unlisted") == (held, unlisted)
    assert ("/town-2/" in scenario.sitemap()) == (not held and not unlisted)
    assert scenario.breaches() == []


def test_a_duplicate_is_listed_again_once_it_differs(scenario):
    scenario.apply(eligibility={"compare": ["region"], "duplicate": "unlist"})
    scenario.run(town(1), town(2))

    assert scenario.run(town(2, region="Fife")).page.visibility == "published"


@pytest.mark.parametrize(
    "spelling", ["https://ATLAS.example/town-1/", "http://atlas.example/town-1"]
)
def test_a_canonical_on_our_own_host_is_ours_however_it_is_spelt(scenario, spelling):
    job = scenario.run(town(1), town(2, canonical=spelling))

    assert (job.page.canonical, job.page.jobs.count()) == (f"{SITE}/town-1/", 1)
