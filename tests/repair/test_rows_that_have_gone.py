"""Rows leave their source, turn non-public, come back, or get the key that they lacked."""

import pytest

from jobs.models import Batch, Job, Page, State
from repair.actions.abandon import abandon
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.repair import repair
from repair.actions.settle_gone import settle_gone
from repair.actions.take_url import take_url
from repair.batches.steer import start_batch
from tests.support.batches import checked
from tests.support.pages import parse, text_of
from tests.support.scenario import town

WHY = {"reason": "Because."}
DEAL, RYE, HYTHE = town(1, "Deal"), town(2, "Rye"), town(3, "Hythe")


@pytest.fixture
def console(scenario, as_, editor):
    client = as_(editor)

    def titles(query=""):
        return [each.text() for each in parse(client.get(f"/gone/{query}")).css(".row strong")]

    def press(key, fate, query="", **typed):
        sent = {"do": f"{scenario.page(key).pk}:{fate}"} | WHY | typed
        answer = client.post(f"/gone/{query}", sent, follow=True)
        scenario.run()
        return answer

    client.titles, client.press = titles, press
    return client


@pytest.fixture
def gone(scenario):
    scenario.apply(source={"gone": "withdraw"})
    scenario.run(DEAL, RYE, HYTHE)
    report = scenario.add(HYTHE)
    scenario.run()
    return report


def test_an_upload_lists_them_by_title_and_takes_none_down(scenario, gone, console):
    assert gone.notes == ["Pages whose rows have gone: 2 (“Deal”, “Rye”)."]
    assert (console.titles(), len(scenario.sitemap())) == (["Deal", "Rye"], 3)
    assert "Its row is not in rows.csv." in text_of(console.get(scenario.job(1).get_absolute_url()))

    assert (scenario.add(DEAL, RYE, HYTHE).returned, console.titles()) == (2, [])


@pytest.mark.parametrize(
    ("fate", "visibility"),
    [("keep", "published"), ("unlist", "unlisted"), ("withdraw", "withdrawn")],
)
def test_a_decision_holds_through_later_imports(scenario, gone, console, fate, visibility):
    console.press(1, fate)
    scenario.run(HYTHE)

    assert (scenario.page(1).visibility, console.titles()) == (visibility, ["Rye"])
    assert console.press(1, "withdraw").status_code == 422


def test_a_redirect_leads_to_a_live_page_until_the_row_is_back(scenario, gone, console):
    box = f"to-{scenario.page(1).pk}"
    for wrong in ("/nowhere/", "/deal/"):
        refused = console.press(1, "redirect", **{box: wrong})
        assert "another live page" in text_of(refused, "#refusal")
        assert parse(refused).css_first(f"[name={box}]").attrs["value"] == wrong
    console.press(1, "redirect", **{box: "/hythe/"})
    assert "url=https://atlas.example/hythe/" in scenario.html("/deal/")
    assert scenario.sitemap() == ["/hythe/", "/rye/"]

    assert "Its row is back" in scenario.add(DEAL, HYTHE).notes[0]
    assert console.titles("?row=back") == ["Deal"]
    console.press(1, "restore", "?row=back")
    assert ("url=" in scenario.html("/deal/"), len(scenario.sitemap())) == (False, 3)


def test_all_are_withdrawn_together_and_restored_together(scenario, gone, console, editor):
    def together(query, action):
        console.post(f"/gone/{query}", {"all": action} | WHY)
        start_batch(editor, checked(Batch.objects.latest("id")))
        scenario.run()
        return scenario.sitemap()

    assert together("", "withdraw") == ["/hythe/"]
    scenario.run(DEAL, RYE, HYTHE)
    assert scenario.sitemap() == ["/hythe/"]
    assert together("?row=back", "restore_returned") == ["/deal/", "/hythe/", "/rye/"]


def test_a_row_that_turns_non_public_is_listed_and_a_lead_can_redirect_it(scenario, console, lead):
    scenario.run(DEAL, RYE)
    scenario.run(DEAL | {"status": "draft", "region": "Secret"}, RYE | {"status": ""})
    assert "marks it as not public" in text_of(console.get("/gone/"))

    settle_gone(lead, scenario.job(1), fate="redirect", to="2", **WHY)
    scenario.run()
    html = scenario.html("/deal/")
    assert ("/rye/" in html, "Secret" in html, console.titles()) == (True, False, [])


def test_the_job_of_a_page_that_was_never_live_is_abandoned(scenario, console):
    scenario.run(DEAL, town(2, "Rye", ""))
    scenario.run(DEAL)
    console.press(2, "withdraw")

    assert (scenario.job(2).state, console.titles()) == (State.ABANDONED, [])


def test_on_a_pull_the_pipeline_withdraws_and_restores(scenario, feed):
    feed.apply({"gone": "withdraw"})
    feed.pull([DEAL, RYE, HYTHE, town(4, "Lydd", "")])
    scenario.run(town(9, "By hand"))

    pulled = feed.pull([RYE | {"status": "draft"}, HYTHE])
    assert scenario.sitemap() == ["/by-hand/", "/hythe/"]
    assert pulled.report["notes"][-1] == "Withdrawn or paused, as the pipeline says: 3."
    assert scenario.job(4).state == State.PAUSED

    feed.pull([DEAL | {"region": "Fife", "status": ""}, RYE, HYTHE, town(4, "Lydd")])
    assert scenario.sitemap() == ["/by-hand/", "/deal/", "/hythe/", "/lydd/", "/rye/"]
    assert "in Fife." in scenario.html("/deal/")


def test_a_pull_never_restores_what_a_person_withdrew(scenario, feed, console):
    feed.pull([DEAL, RYE])
    feed.pull([RYE])
    console.press(1, "withdraw")
    feed.pull([DEAL, RYE])

    assert (scenario.sitemap(), console.titles("?row=back")) == (["/rye/"], ["Deal"])


def test_a_pipeline_that_keeps_them_asks_nobody(scenario, feed, console):
    feed.apply({"gone": "keep"})
    feed.pull([DEAL, RYE])
    feed.pull([RYE])

    assert (len(scenario.sitemap()), console.titles()) == (2, [])


def test_a_row_that_has_only_lost_its_key_takes_no_page_down(scenario, feed, console):
    feed.apply({"gone": "withdraw"})
    feed.pull([DEAL, RYE])
    feed.pull([DEAL | {"id": ""}, RYE])

    assert (len(scenario.sitemap()), console.titles()) == (2, [])

    feed.pull([DEAL | {"id": "", "region": "Fife"}, RYE])
    feed.pull([DEAL, RYE])
    assert (Page.objects.count(), Job.objects.open().count()) == (2, 0)


def test_one_that_has_lost_its_key_and_changed_takes_none_down_either(scenario, feed, console):
    feed.apply({"gone": "withdraw"})
    feed.pull([DEAL, RYE])
    feed.pull([DEAL | {"id": "", "region": "Fife"}, RYE])

    assert (len(scenario.sitemap()), console.titles()) == (2, ["Deal"])


def test_a_pulled_row_with_a_new_key_and_nothing_else_keeps_its_page(scenario, feed):
    feed.apply({"gone": "withdraw"})
    feed.pull([DEAL, RYE])
    report = feed.pull([DEAL | {"id": "77"}, RYE]).report

    assert (report["created"], report["gone"], scenario.page(77).path) == (0, 0, "/deal/")
    assert scenario.sitemap() == ["/deal/", "/rye/"]


def test_a_new_row_can_be_given_the_url_of_a_withdrawn_page(scenario, feed, lead):
    feed.apply({"gone": "withdraw"})
    feed.pull([DEAL, RYE])
    feed.pull([town(77, "Deal", "Fife"), RYE])
    take_url(lead, scenario.job(77), **WHY)
    scenario.run()
    assert "in Fife." in scenario.html("/deal/")

    restore(lead, scenario.job(1), **WHY)
    scenario.run()
    assert "in Fife." in scenario.html("/deal/")
    assert "in Kent." in scenario.html(scenario.page(1).path)


def test_a_namesake_with_another_key_does_not_take_over_a_corrected_page(scenario, editor):
    scenario.add(RYE, DEAL | {"id": ""})
    scenario.run()
    repair(editor, Job.objects.in_repair().get(), values={"id": "1"}, **WHY)
    scenario.run()

    assert scenario.run(RYE, town(9, "Deal", "Ohio")).code == "url_conflict"
    assert "in Kent." in scenario.html("/deal/")


def test_a_redirect_whose_target_is_withdrawn_comes_to_an_editor(scenario, console, editor):
    scenario.run(DEAL, RYE)
    scenario.run(RYE)
    console.press(1, "redirect", **{f"to-{scenario.page(1).pk}": "/rye/"})
    withdraw(editor, scenario.job(2), **WHY)
    scenario.run()
    assert scenario.job(1).failure.message == "It redirects to “Rye”, which is withdrawn."

    restore(editor, scenario.job(2), **WHY)
    scenario.run()
    assert scenario.job(1).state == State.COMPLETED


def test_an_unlisted_page_whose_row_goes_is_left_to_a_person(scenario, feed, console, editor):
    feed.apply({"gone": "withdraw"})
    feed.pull([DEAL, RYE])
    unlist(editor, scenario.job(1), **WHY)
    feed.pull([RYE])

    assert (console.titles(), scenario.page(1).visibility) == (["Deal"], "unlisted")


def test_a_faulty_status_cell_takes_no_page_down(scenario, feed, console):
    feed.apply({"gone": "withdraw"})
    feed.pull([DEAL | {"status": "publish"}])
    feed.pull([DEAL | {"status": "#N/A"}])

    assert scenario.sitemap() == ["/deal/"]


def test_restoring_by_hand_keeps_a_page_whose_row_is_still_gone(scenario, feed, console, editor):
    feed.apply({"gone": "withdraw"})
    feed.pull([DEAL, RYE])
    feed.pull([RYE])
    restore(editor, scenario.job(1), **WHY)
    feed.pull([RYE, HYTHE])

    assert (console.titles(), len(scenario.sitemap())) == ([], 3)


@pytest.mark.parametrize("key", ["", "2"])
@pytest.mark.parametrize("region", ["Kent", "Fife"])
def test_a_row_that_gets_a_key_of_its_own_takes_over_its_old_job(scenario, key, region):
    scenario.add(RYE, DEAL | {"id": key})
    scenario.run()
    stuck = Job.objects.in_repair().get()

    report = scenario.add(RYE, DEAL | {"region": region})
    scenario.run()
    assert (report.created, report.updated, report.gone) == (0, 1, 0)
    assert (scenario.job(1), scenario.job(1).state) == (stuck, State.COMPLETED)


def test_a_key_that_an_editor_gave_lasts_while_the_row_changes_and_still_lacks_one(
    scenario, editor
):
    scenario.add(RYE, DEAL | {"id": ""})
    scenario.run()
    repair(editor, Job.objects.in_repair().get(), values={"id": "1"}, **WHY)
    scenario.run()

    for row in (DEAL | {"id": "", "region": "Fife"}, town(1, "Old Deal", "Essex")):
        scenario.add(RYE, row)
        scenario.run()
        assert (Page.objects.count(), f"in {row['region']}." in scenario.html("/deal/")) == (
            2,
            True,
        )


def test_no_page_is_taken_from_a_row_that_is_still_there_or_was_abandoned(scenario, editor):
    keyless = DEAL | {"id": ""}
    scenario.add(keyless)
    assert scenario.add(DEAL | {"region": "Fife"}, keyless).created == 1

    scenario.add(lost := HYTHE | {"id": ""})
    abandon(editor, Job.objects.latest("id"), **WHY)
    assert scenario.run(lost | {"id": "3"}).state == State.COMPLETED
