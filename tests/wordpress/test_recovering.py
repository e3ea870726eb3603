"""Each fault lands in the right state, says what to do, and is recovered from the console."""

import pytest

from jobs.content.markdown import text_in
from jobs.models import Site, State
from jobs.publishing.inventory import read_again
from repair.actions.hide import restore, withdraw
from tests.support.lost_work import lost_in_a_restore
from tests.support.pages import form_data, parse, text_of
from tests.support.scenario import AS_GIVEN, article
from tests.support.wordpress import PASSWORD_ENV


@pytest.fixture
def press(scenario, wordpress, as_, editor):
    """Press a button on job 1's page, which must be there, and let the job run."""
    scenario.apply(**AS_GIVEN)
    scenario.run()

    def press(button, **typed):
        client, address = as_(editor), scenario.job(1).get_absolute_url()
        page = client.get(address)
        assert parse(page).css(f"button[value='{button}']")
        sent = form_data(page) | {"do": button, "reason": "Decided."} | typed
        assert client.post(address, sent).status_code == 302
        scenario.run()
        return scenario.job(1)

    press.page = lambda: as_(editor).get(scenario.job(1).get_absolute_url())
    return press


@pytest.fixture
def edited(scenario, wordpress, press):
    scenario.run(article(1))
    wordpress.call("POST", f"posts/{wordpress.post()['id']}", content="<p>Their text.</p>")
    return scenario.run(article(1, title="Our new title"))


def test_a_wrong_password(scenario, wordpress, press, monkeypatch):
    monkeypatch.setenv(PASSWORD_ENV, "not the password")
    job = scenario.run(article(1))

    assert (job.state, job.failure.code) == (State.FAILED_PERMANENT, "auth_failed")
    assert "did not accept the application password of editor" in text_of(press.page(), "#headline")
    monkeypatch.setenv(PASSWORD_ENV, wordpress.passwords["editor"])
    assert press("onward").page.is_live


def test_maintenance_mode(scenario, wordpress, press):
    wordpress.maintenance(on=True)
    job = scenario.run(article(1))

    assert (job.state, job.failure.code) == (State.RETRY_WAIT, "dependency_unavailable")
    assert (job.due_at - job.failure.last_at).total_seconds() == pytest.approx(600, abs=30)
    assert text_of(press.page(), "#headline") == "atlas is down for maintenance."
    wordpress.maintenance(on=False)
    assert press("onward").page.is_live


@pytest.mark.parametrize(
    ("button", "typed", "state", "texts"),
    [
        ("resolve:keep", {}, "abandoned", ["Theirs."]),
        ("resolve:overwrite", {}, "completed", ["Text 1."]),
        ("resolve:adopt", {}, "completed", ["Theirs."]),
        ("onward", {"f-path": "/article-1-2/"}, "completed", ["Text 1.", "Theirs."]),
    ],
)
def test_a_taken_slug(scenario, wordpress, press, button, typed, state, texts):
    theirs = wordpress.write("Their article", slug="article-1", content="Theirs.")
    job = scenario.run(article(1))
    assert (job.state, job.failure.code) == (State.NEEDS_MANUAL_REPAIR, "cms_conflict")
    assert job.failure.message == "atlas already has a post at /article-1/: “Their article”."
    assert "Suggested: /article-1-2/" in text_of(press.page())
    assert wordpress.proxy.writes == []

    job = press(button, **typed)

    assert job.state == state
    assert sorted(text_of_post(post) for post in wordpress.posts()) == texts
    if button != "resolve:overwrite":
        assert wordpress.call("GET", f"posts/{theirs['id']}")["content"] == theirs["content"]
    assert scenario.breaches() == []


def text_of_post(post):
    return text_in(post["content"]["raw"])


def test_an_edit_made_in_wordpress_is_shown_beside_ours(wordpress, press, edited):
    assert (edited.state, edited.failure.code) == (State.NEEDS_MANUAL_REPAIR, "cms_conflict")
    assert edited.failure.message == "Someone has edited this page on atlas."
    theirs, ours = (frame.attrs["srcdoc"] for frame in parse(press.page()).css(".versions iframe"))
    assert ("Their text." in theirs, "Our new title" in ours) == (True, True)

    assert press("onward").failure.code == "cms_conflict"
    assert text_of_post(wordpress.post()) == "Their text."


def test_overwriting_covers_only_the_edit_that_was_shown(scenario, wordpress, press, edited):
    wordpress.call("POST", f"posts/{wordpress.post()['id']}", content="A later edit.")
    assert press("resolve:overwrite").failure.code == "cms_conflict"

    assert press("resolve:overwrite").state == State.COMPLETED
    post = wordpress.post()
    assert (post["title"]["raw"], text_of_post(post)) == ("Our new title", "Text 1.")


def test_keeping_their_edit_protects_it_from_the_next_import_too(
    scenario, wordpress, press, edited
):
    assert press("resolve:keep").state == State.ABANDONED

    assert scenario.run(article(1, title="Newer")).failure.code == "cms_conflict"
    assert text_of_post(wordpress.post()) == "Their text."


def test_adopting_their_edit_makes_it_ours_without_a_write(scenario, wordpress, press, edited):
    writes = list(wordpress.proxy.writes)

    assert press("resolve:adopt").state == State.COMPLETED
    assert scenario.run(article(1, body="Imported later.")).state == State.COMPLETED
    assert (scenario.fields(1)["body"], wordpress.proxy.writes) == ("<p>Their text.</p>", writes)


def test_withdrawing_goes_past_an_edit_and_loses_none_of_it(scenario, wordpress, press, editor):
    job = scenario.run(article(1))
    wordpress.call("POST", f"posts/{wordpress.post()['id']}", title="Theirs")
    withdraw(editor, job, reason="Legal.")
    scenario.run()
    assert (scenario.page(1).visibility, wordpress.post()["status"]) == ("withdrawn", "draft")

    restore(editor, job, reason="Cleared.")
    scenario.run()
    assert (scenario.job(1).failure.code, wordpress.post()["title"]["raw"]) == (
        "cms_conflict",
        "Theirs",
    )


@pytest.mark.parametrize(
    ("query", "said"),
    [({}, "moved this page to the trash"), ({"force": "true"}, "deleted this page")],
)
@pytest.mark.parametrize("change", [{"title": "New"}, {"unused": "Only verify runs."}])
def test_a_trashed_post_is_revived_only_by_choice(scenario, wordpress, press, query, said, change):
    scenario.run(article(1))
    wordpress.call("DELETE", f"posts/{wordpress.post()['id']}", query)
    job = scenario.run(article(1, **change))

    assert (job.state, job.page.visibility) == (State.NEEDS_MANUAL_REPAIR, "withdrawn")
    assert text_of(press.page(), "#headline") == f"Someone has {said} on atlas."
    job = press("resolve:overwrite")
    assert (job.state, job.page.visibility) == (State.COMPLETED, "published")
    assert (wordpress.post()["status"], wordpress.post()["slug"]) == ("publish", "article-1")


def test_a_post_that_was_left_in_the_trash_stays_there(scenario, wordpress, press):
    scenario.run(article(1))
    wordpress.call("DELETE", f"posts/{wordpress.post()['id']}")
    scenario.run(article(1, title="New"))
    press("resolve:keep")

    assert scenario.run(article(1, title="Newer")).state == State.COMPLETED
    assert (scenario.page(1).visibility, wordpress.post()["status"]) == ("withdrawn", "trash")


@pytest.mark.parametrize("when", ["before", "after"])
def test_an_edit_is_not_taken_for_our_own_write_whose_reply_was_lost(
    scenario, wordpress, press, when
):
    scenario.run(article(1))

    def edit_and_cut(*moment):
        if moment == ("update", when):
            wordpress.call("POST", f"posts/{wordpress.post()['id']}", content="Theirs.")
        return moment == ("update", when)

    wordpress.proxy.fault = edit_and_cut
    job = scenario.run(article(1, description="New."))

    assert (job.failure.code, text_of_post(wordpress.post())) == ("cms_conflict", "Theirs.")


def test_consent_to_overwrite_does_not_follow_the_page_to_another_path(
    scenario, wordpress, press, reviewer
):
    theirs = wordpress.write("Theirs", slug="article-1", content="Theirs.")
    read_again(scenario.apply(**AS_GIVEN, gates=["approval"]).site)
    scenario.run()
    scenario.run(article(1))
    assert press("resolve:overwrite").state == State.AWAITING_REVIEW

    scenario.run(article(1, path="/elsewhere/"))
    assert scenario.approve_everything(1, reviewer).state == State.COMPLETED
    assert wordpress.call("GET", f"posts/{theirs['id']}") == theirs


def test_a_post_that_has_gone_since_the_inventory_stops_no_rerun(scenario, wordpress, press):
    theirs = wordpress.write("Theirs", slug="article-1")
    read_again(Site.objects.get())
    scenario.run()
    assert scenario.run(article(1)).failure.step == "assign_url"
    wordpress.call("DELETE", f"posts/{theirs['id']}")

    assert press("onward").state == State.COMPLETED


@pytest.mark.parametrize("button", ["resolve:keep", "resolve:adopt"])
def test_a_withdrawn_post_that_someone_put_back_stays_until_it_is_withdrawn_again(
    scenario, wordpress, press, editor, button
):
    withdraw(editor, scenario.run(article(1)), reason="Out.")
    scenario.run()
    wordpress.call("POST", f"posts/{wordpress.post()['id']}", status="publish", title="Back")
    scenario.run(article(1, title="New"))
    press(button)
    scenario.run(article(1, title="Newer"))
    assert (scenario.page(1).visibility, wordpress.post()["status"]) == ("published", "publish")

    withdraw(editor, scenario.job(1), reason="Out after all.")
    scenario.run()
    assert (scenario.page(1).visibility, wordpress.post()["status"]) == ("withdrawn", "draft")


def test_adopting_sends_what_was_pending_beside_the_text_and_doubles_no_links(
    scenario, wordpress, press
):
    scenario.run(article(2))
    scenario.run(article(1, link_targets="2"))
    post = wordpress.call("GET", f"posts/{scenario.page(1).remote_id}")
    route = f"posts/{post['id']}"
    wordpress.call("POST", route, content=post["content"]["raw"].replace("Text 1.", "Theirs."))
    scenario.run(article(1, link_targets="2", tags="new"))

    assert press("resolve:adopt").state == State.COMPLETED
    assert (scenario.fields(1)["body"], len(wordpress.call("GET", route)["tags"])) == (
        "<p>Theirs.</p>",
        1,
    )
    assert "Theirs." in text_of_post(wordpress.call("GET", route))


def test_after_a_restore_no_post_is_doubled_and_no_later_text_is_lost(scenario, wordpress, press):
    scenario.run(article(1), article(2))
    scenario.add(article(3))
    with lost_in_a_restore():
        scenario.run(article(1, body="Later text."))
    scenario.run()

    assert [scenario.job(key).code for key in (1, 2)] == ["cms_conflict", ""]
    assert len(wordpress.posts()) == 3
    assert press("resolve:adopt").state == State.COMPLETED
    assert "Later text." in scenario.fields(1)["body"]
