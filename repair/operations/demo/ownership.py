"""Passes two of the demo's jobs between people: one by hand, and one by a new rule."""

from jobs.accounts.actors import COMMAND_LINE, Actor
from jobs.models import Job
from repair.actions.claim import claim
from repair.actions.hand_over import hand_over
from repair.actions.save_rule import save_rule


def pass_jobs_on(editor: Actor, lead: Actor) -> None:
    guides = Job.objects.open().filter(pipeline__name="demo-guides")
    hand_over(
        lead,
        guides.get(page__title__endswith="salsify under glass"),
        to=editor.name,
        reason="The trial results will come to you. Fill them in, and resume it.",
    )
    claim(editor, guides.get(code="duplicate_key"))
    save_rule(
        COMMAND_LINE,
        "demo-row-ids",
        {
            "pipeline": "demo-guides",
            "code": "duplicate_key",
            "person": lead.name,
            "exclusive": True,
        },
        reason="A repeated id is mended in the spreadsheet, which the lead keeps.",
    )
