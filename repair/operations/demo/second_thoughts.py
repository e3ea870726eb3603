"""Lets people change their minds about some of the demo's live pages."""

import csv
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from jobs.accounts.actors import Actor
from jobs.models import Job, Pipeline
from repair.actions.abandon import abandon
from repair.actions.import_pages import import_pages
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.batches.preview import preview_batch
from repair.batches.steer import start_batch


def change_minds(editor: Actor, lead: Actor, run_jobs: Callable[[], None]) -> None:
    _drop_a_draft(editor, lead)
    _import_a_doubtful_row(lead)
    _publish_a_mistake(editor)
    _withdraw_in_haste(lead)
    run_jobs()


def _drop_a_draft(editor: Actor, lead: Actor) -> None:
    reason = "A livelier title."
    job = revise(editor, _guide("G1001"), reason=reason)
    draft = {"title": "Basil: the only herb you need", "tip": "Never let it flower."}
    job = repair(editor, job, values=draft, rerun=None, reason=reason)
    abandon(lead, job, reason="People search for the plain title.")


def _import_a_doubtful_row(lead: Actor) -> None:
    """Hold a changed row, so that its job shows what abandoning it would drop."""
    with Path(__file__).with_name("guides.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    next(row for row in rows if row["ID"] == "G1002")["Sowing"] = "All year, on a windowsill"
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "guides.csv")).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        import_pages(lead, Pipeline.objects.get(name="demo-guides"), path, hold=True)


def _publish_a_mistake(editor: Actor) -> None:
    """Run a batch that deserves its Undo."""
    batch = preview_batch(
        editor,
        "edit",
        arguments={"field": "spacing_cm", "value": "200"},
        selection={"jobs": [_guide(key).pk for key in ("G1003", "G1004")]},
        reason="The spacing from the supplier's sheet, which turned out to be in millimetres.",
    )
    start_batch(editor, batch)


def _withdraw_in_haste(lead: Actor) -> None:
    selection = {"jobs": [_guide(key).pk for key in ("G1005", "G1006")]}
    reason = "The supplier has recalled this seed, or so we heard."
    batch = preview_batch(lead, "withdraw", arguments={}, selection=selection, reason=reason)
    start_batch(lead, batch)


def _guide(key: str) -> Job:
    return Job.objects.filter(pipeline__name="demo-guides", page__key=key).newest()
