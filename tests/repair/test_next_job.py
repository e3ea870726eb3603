"""Going from job to job: Save and next, Skip, Next job and Snooze."""

from datetime import timedelta

import pytest
from django.utils import timezone
from selectolax.lexbor import LexborHTMLParser

from jobs.errors import Refusal
from jobs.models import State
from repair.actions.block import block
from repair.actions.claim import claim
from repair.actions.hand_over import hand_over
from repair.actions.release import release
from repair.actions.repair import repair
from repair.actions.snooze import snooze
from tests.support.pages import form_data, text_of
from tests.support.scenario import town

WHY = {"reason": "Because."}
LIST = "/?code=missing_field"
FROM = "?from=code%3Dmissing_field"


@pytest.fixture
def client(scenario, as_, editor):
    """Jobs 1, 3 and 5 lack a region, and 4 wants the URL of 2."""
    rows = [town(1, "Deal", ""), town(2, "Rye"), town(3, "Hythe", ""), town(4, "Rye", "Fife")]
    for row in [*rows, town(5, "Lydd", "")]:
        scenario.run(row)
    return as_(editor)


def at(scenario, key):
    return scenario.job(key).get_absolute_url() + FROM


def save_and_next(client, address, **typed):
    return client.post(
        address, form_data(client.get(address)) | typed | WHY | {"do": "and_next"}
    ).url


def skip(scenario, client, key):
    return client.post(f"/jobs/next/{FROM}", {"skip": scenario.job(key).pk}).url


def test_saving_and_skipping_stay_in_the_list_and_end_on_it(scenario, client):
    assert LexborHTMLParser(client.get(LIST).text).css_first(".row-link").attrs["href"] == at(
        scenario, 1
    )

    assert save_and_next(client, at(scenario, 1), **{"f-region": "Kent"}) == at(scenario, 3)
    assert skip(scenario, client, 3) == at(scenario, 5)
    assert skip(scenario, client, 5) == LIST
    scenario.run()
    assert "last job of this list" in text_of(client.get(LIST))
    assert ("/deal/" in scenario.sitemap(), scenario.job(3).claimed_by) == (True, None)


def test_the_editor_hears_only_of_a_job_that_stops_again(scenario, client):
    save_and_next(client, at(scenario, 1), **{"f-region": "Kent"})
    save_and_next(client, at(scenario, 3), **{"f-region": "Kent", "f-name": "Rye"})
    scenario.run()

    told = text_of(client.get(at(scenario, 5)), "#sent-on")
    assert (told.count("has stopped again"), "Deal" in told) == (1, False)
    client.get(at(scenario, 3))
    assert text_of(client.get("/"), "#sent-on") == ""


def test_next_job_keeps_to_the_filter_and_passes_over_one_just_released(scenario, client, editor):
    for key in (1, 3):
        release(editor, claim(editor, scenario.job(key)))

    assert client.post(f"/jobs/next/{FROM}").url == at(scenario, 5)


def test_a_job_that_was_handed_over_stays_with_whoever_skips_it(scenario, client, editor, lead):
    hand_over(lead, scenario.job(1), to="editor", **WHY)
    skip(scenario, client, 1)

    assert scenario.job(1).claimed_by == editor.user


def test_a_snoozed_job_leaves_the_queue_and_returns_without_having_run(
    scenario, client, editor, monkeypatch
):
    then = timezone.now() + timedelta(days=3)
    for key in (1, 3, 5):
        snooze(editor, scenario.job(key), until=str(then.date()), **WHY)
    repair(editor, scenario.job(3), values={"region": "Kent"}, **WHY)
    block(editor, scenario.job(5), **WHY)
    scenario.run()
    assert "2 snoozed" in text_of(client.get("/"))
    assert "Deal" in text_of(client.get("/jobs/?snoozed=1"), ".rows")
    attempts = scenario.job(1).attempts.count()

    monkeypatch.setattr(timezone, "now", lambda: then)
    scenario.run()
    states = [scenario.job(key).state for key in (1, 3, 5)]
    assert states == [State.NEEDS_MANUAL_REPAIR, State.COMPLETED, State.PAUSED]
    assert (scenario.job(1).attempts.count(), scenario.breaches()) == (attempts, [])


@pytest.mark.parametrize("until", ["", "soon", "2020-01-01", "9999-01-01"])
def test_a_snooze_needs_a_date_in_the_coming_year(scenario, editor, until):
    with pytest.raises(Refusal, match="Give a date"):
        snooze(editor, scenario.conflict(), until=until, **WHY)


def test_ones_own_recent_reasons_are_offered(scenario, client, editor, colleague):
    for actor, reason in [(editor, "First."), (colleague, "Theirs."), (editor, '"Last"')]:
        repair(actor, scenario.job(1), values={"name": reason}, rerun=None, reason=reason)

    options = LexborHTMLParser(client.get(at(scenario, 3)).text).css("#recent-reasons option")
    assert [option.attrs["value"] for option in options] == ['"Last"', "First."]
