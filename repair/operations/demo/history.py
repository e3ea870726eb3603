"""Two weeks of work on one pipeline, really run, under a clock that is set back.

On the ninth day a lead makes the titles longer, and for a few days a stock service is unreliable.
"""

import csv
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import time_machine
from django.utils import timezone

from jobs.accounts.actors import COMMAND_LINE, Actor
from jobs.models import Job, Pipeline, State
from jobs.pipelines.schema import STANDARD_STEPS
from jobs.sdk import Outputs, Step, StepContext, StepError
from jobs.sdk.registry import STEPS
from repair.actions.abandon import abandon
from repair.actions.import_pages import import_pages
from repair.actions.repair import repair
from repair.actions.save_pipeline import save_pipeline

NAME, STOCK_STEP = "demo-varieties", "check_stock"
DAYS, ROWS_A_DAY, NEW_TITLES_ON = 13, 8, 9
CROPS = ("pea", "kale", "leek", "radish", "lettuce", "beetroot", "courgette", "runner bean")
VARIETIES = (
    *(
        "Early Ash",
        "Long Meadow",
        "Frostproof",
        "Little Lantern",
        "Red Furrow",
        "Harvest Moonlight",
    ),
    *(
        "Tenpenny",
        "Orchard Gate",
        "Green Thimble",
        "Northern Cottager",
        "Sunward",
        "Old Walled Garden",
    ),
    "Midsummer",
)


def run_two_weeks(
    editor: Actor,
    lead: Actor,
    run_jobs: Callable[[], None],
    other_work: Mapping[int, Callable[[], object]],
) -> None:
    """Run the two weeks. `other_work` is done on the mornings of its days."""
    chance, now = random.Random(1), timezone.now()
    pages = list(product(VARIETIES, CROPS))
    chance.shuffle(pages)
    with _stock_service(chance, start=now - timedelta(days=DAYS)):
        for day in range(DAYS):
            morning = now - timedelta(days=DAYS - day)
            with time_machine.travel(morning):
                if day == NEW_TITLES_ON:
                    _lengthen_titles()
                if day in other_work:
                    other_work[day]()
                _import(lead, day, pages[day * ROWS_A_DAY :][:ROWS_A_DAY], chance)
                run_jobs()
            for hours in (chance.uniform(0.5, 3), chance.uniform(5, 9)):
                with time_machine.travel(morning + timedelta(hours=hours)):
                    _mend_some(editor, chance)
                    run_jobs()


@contextmanager
def _stock_service(chance: random.Random, start: datetime) -> Iterator[None]:
    """Add a stock service's step to the pipeline meanwhile.

    It stands in for a supplier's, and leaves the pipeline again before any worker starts.
    """

    def check_stock(context: StepContext) -> Outputs:
        if chance.random() < (0.45 if 3 <= (timezone.now() - start).days <= 6 else 0.04):
            raise StepError("timeout", "seed-stock did not answer in time.")
        return {}

    STEPS[STOCK_STEP] = Step(name=STOCK_STEP, run=check_stock, dependency="seed-stock")
    try:
        with time_machine.travel(start):
            _change({"steps": [STOCK_STEP, *STANDARD_STEPS]}, "List only what is in stock.")
        yield
        with time_machine.travel(start + timedelta(days=DAYS, hours=-6)):
            _change({"steps": list(STANDARD_STEPS)}, "The supplier now keeps everything in stock.")
    finally:
        del STEPS[STOCK_STEP]


def _lengthen_titles() -> None:
    templates = Pipeline.objects.get(name=NAME).definition["templates"]
    title = "{{ variety }} {{ crop }}: when to sow it"
    _change({"templates": templates | {"title": title}}, "Say in the title what the page answers.")


def _change(keys: dict[str, object], reason: str) -> None:
    definition = Pipeline.objects.get(name=NAME).definition
    save_pipeline(COMMAND_LINE, NAME, definition | keys, reason=reason)


def _import(lead: Actor, day: int, pages: list[tuple[str, str]], chance: random.Random) -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder, "varieties.csv")
        with path.open("w", newline="") as file:
            rows = csv.writer(file)
            rows.writerow(["id", "variety", "crop", "days"])
            for number, page in enumerate(pages, day * ROWS_A_DAY):
                days = "" if chance.random() < 0.12 else chance.randrange(30, 120)
                rows.writerow([f"v{number}", *page, days])
        import_pages(lead, Pipeline.objects.get(name=NAME), path, partial=True)


def _mend_some(editor: Actor, chance: random.Random) -> None:
    for job in Job.objects.filter(pipeline__name=NAME, state=State.NEEDS_MANUAL_REPAIR).order_by(
        "id"
    ):
        assert job.failure
        luck = chance.random()
        if job.failure.code == "missing_field" and luck < 0.1:
            abandon(editor, job, reason="The supplier has dropped this variety.")
        elif job.failure.code == "missing_field" and luck < 0.55:
            repair(editor, job, values={"days": "70"}, reason="From the seed packet.")
        elif job.failure.code == "too_long" and luck < 0.12:
            title = job.page.title.replace(": when to sow it", chance.choice(["", ": when to sow"]))
            repair(editor, job, values={"title": title}, reason="Shortened.")
