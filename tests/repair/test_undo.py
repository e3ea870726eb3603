"""Undoing an edit."""

import pytest

from jobs.errors import Refusal
from jobs.models import Override
from repair.actions.repair import repair
from repair.actions.resume import resume
from repair.actions.revise import revise
from repair.actions.undo import undo
from tests.support.scenario import town


def test_undoing_goes_back_one_edit_at_a_time_and_is_itself_a_change(scenario, editor):
    job = scenario.conflict()
    for title in ("One", "Two"):
        repair(editor, job, values={"title": title}, rerun=None, reason="Edit.")
    first, second = job.events.filter(action="edited").order_by("id")
    with pytest.raises(Refusal, match="changed again since"):
        undo(editor, job, event=first.pk, reason="No.")

    assert undo(editor, job, event=second.pk, reason="No.").page.title == "One"
    assert undo(editor, job, event=first.pk, reason="No.").page.title == "Ashford"
    assert (Override.objects.count(), job.events.filter(action="edited").count()) == (0, 4)


def test_an_override_on_a_live_page_can_be_undone_in_a_new_job(scenario, editor):
    first = revise(editor, scenario.run(town(1, "Ashford")), reason="Edit.")
    old = repair(editor, first, values={"path": "/oops/", "title": "Mine"}, reason="Fix.")
    scenario.run()
    job = revise(editor, old, reason="The title was wrong.")
    with pytest.raises(Refusal, match="open job already"):
        revise(editor, old, reason="Twice.")
    undo(editor, job, event=old.events.get(action="edited").pk, reason="Back.")
    resume(editor, job, reason="Go.")
    scenario.run()

    assert "<title>Ashford</title>" in scenario.html("/ashford/")
    assert (scenario.sitemap(), scenario.breaches()) == (["/ashford/"], [])
