"""Undoing a batch takes back what it published, or says that it has not."""

from io import StringIO

import pytest
from django.core.management import call_command
from selectolax.lexbor import LexborHTMLParser

from jobs.models import Batch, Override, State
from repair.actions.hide import restore
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.batches.preview import preview_undo
from repair.batches.steer import start_batch
from repair.batches.undoing import ONLY_RENDERED
from tests.support.batches import (
    BY_REGION,
    EVERY_JOB,
    checked,
    counts,
    fresh,
    reasons,
    started,
    undone,
)
from tests.support.scenario import town

WHY = {"reason": "Because."}


@pytest.fixture
def wrong(scenario, editor):
    """A batch has put a wrong region on a new page, and on a live one that had lost its own."""
    scenario.run(town(1, "Deal"))
    scenario.run(town(1, "Deal", ""), town(2, "Rye", ""))
    batch = started(editor, "edit", field="region", value="Narnia")
    scenario.run()
    assert "Narnia" in scenario.html("/deal/")
    assert "Narnia" in scenario.html("/rye/")
    return batch


def narnia(scenario):
    return sorted(
        f.parent.name for f in scenario.folder.rglob("*.html") if "Narnia" in f.read_text()
    )


def test_taking_back_withdraws_new_pages_and_rolls_back_changed_ones(scenario, wrong, editor):
    undo = undone(scenario, editor, wrong, take_back=True)

    assert narnia(scenario) == []
    assert "Deal is a town in Kent." in scenario.html("/deal/")
    assert (scenario.job(2).code, scenario.page(2).visibility) == ("missing_field", "withdrawn")
    assert reasons(undo) == {
        "2": "A required field is empty. The page is withdrawn. Restore it once it is right."
    }

    scenario.run(town(2, "Rye", "Sussex"))
    restore(editor, scenario.job(2), **WHY)
    scenario.run()
    assert "Sussex" in scenario.html("/rye/")


def test_without_that_it_says_what_stays_live_and_can_still_take_it_back(
    scenario, wrong, editor, as_
):
    preview = checked(preview_undo(editor, fresh(wrong), **WHY))
    undo = undone(scenario, editor, wrong)

    assert narnia(scenario) == ["deal", "rye"]
    for batch in (preview, undo):
        assert [
            f"What batch {wrong.pk} published stays live" in why for why in reasons(batch).values()
        ] == [True, True]
    assert b"Take back what it published" in as_(editor).get(wrong.get_absolute_url()).content

    undone(scenario, editor, wrong, take_back=True)
    assert narnia(scenario) == []


def test_the_console_ticks_it_and_offers_no_second_undo(scenario, wrong, editor, as_):
    def offer():
        return LexborHTMLParser(as_(editor).get(wrong.get_absolute_url()).text).css_first(
            "[name=take_back]"
        )

    assert "checked" in offer().attributes
    as_(editor).post(wrong.get_absolute_url(), WHY | {"do": "undo", "take_back": "on"})
    undo = start_batch(editor, checked(Batch.objects.latest("id")))
    scenario.run()

    screen = as_(editor).get(wrong.get_absolute_url()).text
    assert (narnia(scenario), 'value="undo"' in screen) == ([], False)
    assert f'undone by <a href="/batches/{undo.pk}/">' in screen


def test_the_command_and_the_api_take_back_only_when_asked(scenario, wrong, editor, api):
    for flags in ([], ["--take-back"]):
        call_command(
            "batch", "undo", str(wrong.pk), "--reason=x", "--as=editor", *flags, stdout=StringIO()
        )
    for body in ({}, {"take_back": True}):
        api(editor, f"batches/{wrong.pk}/undo", **WHY, **body)

    asked = [batch.arguments.get("take_back", False) for batch in Batch.objects.order_by("id")[1:]]
    assert asked == [False, True, False, True]


def test_a_live_page_whose_own_values_pass_goes_back_with_no_override(scenario, editor):
    scenario.run(town(1, "Deal"))
    batch = started(editor, "edit", {"list": "pages"}, field="region", value="Narnia")
    scenario.run()

    undo = undone(scenario, editor, batch, take_back=True)

    assert (narnia(scenario), Override.objects.count(), reasons(undo)) == ([], 0, {})


def test_a_launch_can_be_taken_back_although_it_made_no_edit(scenario, editor):
    scenario.add(town(1, "Deal", "Narnia"), hold=True)
    launch = started(editor, "resume", {"list": "jobs"})
    scenario.run()

    undo = undone(scenario, editor, launch, take_back=True)

    assert (narnia(scenario), counts(undo)) == ([], {"succeeded": 1})


def test_taking_back_sends_no_colleagues_draft(scenario, wrong, editor, colleague):
    for key in (1, 2):
        job = revise(colleague, scenario.job(key), **WHY)
        repair(colleague, job, values={"title": "Half done"}, rerun=None, **WHY)

    undo = undone(scenario, editor, wrong, take_back=True)

    assert "Work by colleague is open" in reasons(undo)["1"]
    assert (narnia(scenario), scenario.page(1).live_title) == (["deal"], "Deal")
    assert scenario.job(2).state == State.PAUSED


@pytest.mark.parametrize("take_back", [False, True])
def test_after_a_path_batch_is_undone_a_template_fix_cures_the_conflict(
    scenario, editor, take_back
):
    scenario.conflict()
    batch = started(editor, "edit", field="path", template="/wrong/{{ id }}/")
    scenario.run()

    undone(scenario, editor, batch, take_back=take_back)
    assert (scenario.job(2).code, Override.objects.filter(field="path").count()) == (
        "url_conflict",
        0,
    )

    templates = {"title": "{{ name }}", "body": "In {{ region }}.", "path": BY_REGION["template"]}
    scenario.apply(templates=templates)
    repair(editor, scenario.job(2), **WHY)
    scenario.run()
    if take_back:
        restore(editor, scenario.job(2), **WHY)
        scenario.run()

    assert "In Surrey." in scenario.html("/surrey/ashford/")
    assert (scenario.page(2).path, Override.objects.count()) == ("/surrey/ashford/", 0)


def test_a_live_page_moves_back_to_where_it_was_with_no_override(scenario, editor):
    scenario.run(town(1, "Deal"))
    batch = started(editor, "edit", {"list": "pages"}, **BY_REGION)
    scenario.run()
    scenario.apply(templates={"title": "{{ name }}", "body": "A town.", "path": "/t/{{ id }}/"})

    undone(scenario, editor, batch, take_back=True)

    assert (scenario.page(1).path, Override.objects.count(), scenario.sitemap()) == (
        "/deal/",
        0,
        ["/deal/"],
    )


def test_taking_back_a_move_takes_back_the_new_text_that_went_with_it(scenario, editor):
    job = scenario.run(town(1, "Deal"))
    scenario.apply(templates=job.pipeline.definition["templates"] | {"body": "Narnia."})
    batch = started(editor, "edit", {"list": "pages"}, field="path", template="/new/")
    scenario.run()
    assert narnia(scenario) == ["new"]

    undone(scenario, editor, batch, take_back=True)
    assert (narnia(scenario), scenario.sitemap()) == ([], ["/deal/"])


def test_pages_that_an_undo_had_to_skip_can_be_undone_later(scenario, wrong, editor, as_):
    def screen():
        return as_(editor).get(wrong.get_absolute_url()).text

    later = started(editor, "edit", {"jobs": [scenario.job(2).pk]}, field="region", value="Narnia!")
    scenario.run()
    undone(scenario, editor, wrong, take_back=True)
    assert ("That skipped 1 page," in screen(), 'value="undo"' in screen()) == (True, True)

    undone(scenario, editor, later, take_back=True)
    undone(scenario, editor, wrong, take_back=True)
    assert (narnia(scenario), 'value="undo"' in screen()) == ([], False)


def test_it_says_that_the_edit_stays_live_on_a_page_published_again_since(scenario, wrong, editor):
    scenario.run(town(2, "Rye Harbour", ""))
    undo = undone(scenario, editor, wrong, take_back=True)

    assert narnia(scenario) == ["rye"]
    assert f"What batch {wrong.pk} published stays live" in reasons(undo)["2"]


def test_the_undo_of_new_links_says_why_it_cannot_take_them_back(scenario, lead):
    scenario.apply(links={"related": 1, "by": "region"})
    scenario.run(town(1), town(2))
    batch = started(lead, "refresh_links", EVERY_JOB)
    scenario.run()

    undo = checked(preview_undo(lead, fresh(batch), take_back=True, **WHY))

    assert reasons(undo) == {"1": ONLY_RENDERED}
