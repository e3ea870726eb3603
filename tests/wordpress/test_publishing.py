import pytest

from jobs.errors import Refusal
from jobs.models import State
from jobs.publishing.redirects import old_to_new
from repair.actions.abandon import abandon
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.repair import repair
from repair.actions.revise import revise
from tests.support.pages import parse
from tests.support.scenario import AS_GIVEN, article, png
from tests.support.wordpress import PASSWORD_ENV
from tests.support.wordpress.reading import warnings_of

WHY = {"reason": "Because."}
POST = """---
title: Fish & chips
date: 2020-03-04 10:00 +0200
author: A. Writer
categories: [Food, Q&A]
tags: [fried]
image: ../img/cover.png
description: A <b>short</b> guide.
---
Look: ![cod](cod.png)
"""
FILES = {"food/fish.md": POST, "food/cod.png": png(1), "img/cover.png": png(2)}


def test_a_post_is_staged_and_then_published_with_all_its_parts(scenario, wordpress):
    scenario.site |= {"authors": {"A. Writer": "author"}}
    wordpress.set_option("permalink_structure", "/%year%/%postname%/")
    scenario.apply(**AS_GIVEN)
    scenario.add_files(FILES)
    scenario.run()

    job, post = scenario.job("food/fish.md"), wordpress.post()
    assert (job.state, job.page.url) == (State.COMPLETED, f"{wordpress.url}/2020/fish/")
    assert wordpress.proxy.writes[-2:] == ["create", "publish"]
    assert (post["title"]["raw"], post["date_gmt"]) == ("Fish &amp; chips", "2020-03-04T08:00:00")
    assert post["excerpt"]["raw"] == "A &lt;b&gt;short&lt;/b&gt; guide."
    assert wordpress.call("GET", f"users/{post['author']}", {"context": "view"})["slug"] == "author"
    terms = {
        name: wordpress.call("GET", name, {"post": post["id"]}) for name in ("categories", "tags")
    }
    assert [term["name"] for term in terms["categories"] + terms["tags"]] == [
        "Food",
        "Q&amp;A",
        "fried",
    ]
    cover = wordpress.call("GET", f"media/{post['featured_media']}")["source_url"]
    cod = parse(wordpress.visit(job.page.url)).css_first("img[alt=cod]").attrs["src"]
    assert [wordpress.visit(url).content for url in (cod, cover)] == [png(1), png(2)]
    assert scenario.breaches() == []


@pytest.mark.parametrize("point", ["make term", "upload", "create", "publish"])
def test_a_lost_reply_makes_no_second_post_upload_or_term(scenario, wordpress, point):
    scenario.apply(**AS_GIVEN)
    scenario.add_files(FILES)
    wordpress.proxy.cut_once(point, "after")
    scenario.run_out_the_retries()

    job = scenario.job("food/fish.md")
    assert (job.state, scenario.codes("food/fish.md")) == (State.COMPLETED, ["connection_lost"])
    made = [
        wordpress.proxy.writes.count(name) for name in ("make term", "upload", "create", "publish")
    ]
    assert made == [3, 2, 1, 1]


def test_after_a_lost_reply_it_waits_before_it_concludes_that_nothing_arrived(scenario, wordpress):
    scenario.site |= {"settle_seconds": 600.0}
    scenario.apply(**AS_GIVEN)
    wordpress.proxy.cut_once("create", "before")
    job = scenario.run(article(1))

    assert (job.state, job.failure.code) == (State.RETRY_WAIT, "not_visible_yet")
    assert wordpress.proxy.writes == []


def test_a_draft_whose_job_was_abandoned_is_recorded_and_never_published(
    scenario, wordpress, editor
):
    scenario.apply(**AS_GIVEN, retry={"retries": 0})
    wordpress.proxy.cut_once("create", "after")
    abandon(editor, scenario.run(article(1)), **WHY)
    scenario.run()

    page, post = scenario.page(1), wordpress.post()
    assert (page.visibility, page.remote_id, post["status"]) == ("staged", str(post["id"]), "draft")


def test_slugs_are_put_in_wordpresss_form_beforehand(scenario, wordpress):
    paths = {
        "/a/Café 1.75.html": "cafe-1-75",
        "/2024/": "2024-2",
        "/feed/": "feed-2",
        "/a_b/": "a_b",
    }
    scenario.apply(**AS_GIVEN)
    scenario.run(*(article(n, path=path.replace(" ", "-")) for n, path in enumerate(paths)))

    assert [scenario.page(n).url for n in range(4)] == [
        f"{wordpress.url}/{s}/" for s in paths.values()
    ]
    assert [scenario.page(n).path for n in range(4)] == [f"/{slug}/" for slug in paths.values()]


def test_a_page_waits_for_its_parent(scenario, wordpress):
    scenario.apply(**AS_GIVEN)
    child = article(1, post_type="page", parent="about", path="/team/")
    scenario.run(child, article(2, post_type="page", path="/about/"))

    assert scenario.codes(1) == ["content_refused"]
    assert (scenario.job(1).state, scenario.page(1).url) == (
        "completed",
        f"{wordpress.url}/about/team/",
    )


def test_an_update_changes_the_same_post_and_a_move_is_exported(scenario, wordpress, editor):
    wordpress.set_option("permalink_structure", "/%year%/%postname%/")
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1, date="2020-01-01", author="Nobody"))
    assert "atlas has no author “Nobody”, so that was left out." in warnings_of(job)
    wordpress.proxy.cut_once("update", "after")
    repair(editor, revise(editor, job, **WHY), values={"path": "/x/Moved", "body": "New."}, **WHY)
    scenario.run_out_the_retries()

    assert (scenario.job(1).state, wordpress.proxy.writes.count("update")) == (State.COMPLETED, 1)
    assert "New." in wordpress.post()["content"]["raw"]
    assert list(old_to_new(job.page.site)) == [
        (f"{wordpress.url}/2020/article-1/", f"{wordpress.url}/2020/moved/")
    ]


@pytest.mark.parametrize("fields", [{"robots": "noindex"}, {"canonical": "https://other.example/"}])
def test_a_page_that_wordpress_cannot_unlist_is_held_as_a_draft(
    scenario, wordpress, editor, fields
):
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1, tags="embargoed", **fields))

    assert (job.state, job.failure.code) == (State.NEEDS_MANUAL_REPAIR, "cannot_unlist")
    assert job.failure.message.endswith("The page is a draft there, and not public.")
    assert (job.page.visibility, wordpress.post()["status"]) == ("staged", "draft")

    repair(editor, job, values={"robots": "index", "canonical": "", "tags": ""}, **WHY)
    scenario.run()
    assert wordpress.post()["tags"] == []
    assert (scenario.page(1).visibility, wordpress.post()["status"]) == ("published", "publish")


def test_withdrawing_makes_it_a_draft_and_restoring_sends_what_changed_meanwhile(
    scenario, wordpress, editor
):
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1))
    with pytest.raises(Refusal, match="Withdraw it instead"):
        unlist(editor, job, **WHY)
    withdraw(editor, job, **WHY)
    scenario.run()
    assert (scenario.page(1).visibility, wordpress.visit(job.page.url).status_code) == (
        "withdrawn",
        404,
    )

    assert scenario.run(article(1, body="Changed.")).state == State.COMPLETED
    assert wordpress.post()["status"] == "draft"
    withdraw(editor, restore(editor, job, **WHY), **WHY)  # A change of mind.
    scenario.run()
    assert (wordpress.post()["status"], scenario.page(1).hide_at) == ("draft", None)
    restore(editor, job, **WHY)
    scenario.run()
    assert scenario.job(1).state == State.COMPLETED
    assert "Changed." in wordpress.visit(job.page.url).text


def test_script_and_shortcodes_reach_wordpress_as_text_or_not_at_all(scenario, wordpress):
    attack = '"><script>alert(1)</script><img src=x onerror=alert(2)>'
    body = f"{attack} [x](javascript:alert(3)) `[audio src=a.mp3]` [video src=a.mp4]"
    hostile = dict.fromkeys(["title", "description", "tags", "categories", "author"], attack)
    scenario.apply(**AS_GIVEN, markup={"stops": False})
    job = scenario.run(article(1, path="/x/", body=body, **hostile))

    page = parse(wordpress.visit(job.page.url))
    assert job.state == State.COMPLETED
    assert page.css("[onerror], [href^=javascript], audio, video") == []
    assert not [node for node in page.css("script") if "alert" in node.text()]
    assert page.css_first("code").text() == "[audio src=a.mp3]"


@pytest.mark.parametrize(
    ("fields", "state", "code"),
    [
        ({"post_type": "recipe"}, State.FAILED_PERMANENT, "unsupported_page_type"),
        ({"date": "2999-01-01"}, State.NEEDS_MANUAL_REPAIR, "invalid_field"),
        ({"title": "é" * 40_000, "path": "/a/"}, State.NEEDS_MANUAL_REPAIR, "too_long"),
    ],
)
def test_what_wordpress_would_mishandle_stops_before_any_write(
    scenario, wordpress, fields, state, code
):
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1, **fields))

    assert (job.state, job.failure.code, wordpress.proxy.writes) == (state, code, [])


def test_verify_notices_a_site_that_tells_search_engines_to_keep_out(scenario, wordpress):
    wordpress.set_option("blog_public", "0")
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1))

    assert job.failure.code == "live_page_faulty"
    assert job.failure.message == "It tells search engines not to index it."


def test_an_account_that_may_not_publish_leaves_a_draft_and_says_so(
    scenario, wordpress, monkeypatch
):
    monkeypatch.setenv(PASSWORD_ENV, wordpress.passwords["contributor"])
    scenario.site |= {"username": "contributor"}
    scenario.apply(**AS_GIVEN)
    job = scenario.run(article(1))

    assert (job.state, job.page.visibility) == (State.FAILED_PERMANENT, "staged")
    assert job.failure.message.startswith("atlas does not let contributor do this: Sorry")
