"""The demo: sample content run through the real pipelines, and a morning's work on what failed."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from io import BytesIO
from pathlib import Path

import time_machine
from django.utils import timezone

from jobs.accounts.actors import COMMAND_LINE, Actor
from jobs.accounts.models import User
from jobs.accounts.roles import Role
from jobs.models import Job, Pipeline
from jobs.pipelines import toml
from repair.actions.abandon import abandon
from repair.actions.apply import apply
from repair.actions.claim import claim
from repair.actions.hide import unlist, withdraw
from repair.actions.import_pages import import_pages
from repair.actions.pause import pause
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.actions.saved_views import save_view
from repair.actions.snooze import snooze
from repair.batches.preview import preview_batch
from repair.batches.steer import start_batch
from repair.imports.actions import upload_file
from repair.operations.accounts import add_account
from repair.operations.demo import (
    editorial,
    feed,
    history,
    newsroom,
    ownership,
    second_thoughts,
    watching,
)

HERE = Path(__file__).parent
SOURCES = {"demo-journal": "journal", "demo-guides": "guides.csv", "demo-kits": "kits.csv"}
ACCOUNTS = {role: f"demo-{role}" for role in (Role.EDITOR, Role.REVIEWER, Role.LEAD)}


def add_accounts() -> dict[str, str]:
    """Add the demo's accounts, and return the passwords of those that were not there yet."""
    return {
        name: add_account(name, [role], "An account of the demo.")
        for role, name in ACCOUNTS.items()
        if not User.objects.filter(username=name).exists()
    }


def is_loaded() -> bool:
    pipelines = Pipeline.objects.filter(name__in=SOURCES, pages__isnull=False)
    return pipelines.distinct().count() == len(SOURCES)


def load(run_jobs: Callable[[], None]) -> None:
    now = timezone.now()
    with time_machine.travel(now - timedelta(days=history.DAYS, hours=1)):
        apply(COMMAND_LINE, toml.read(HERE / "pipelines.toml"), reason="Loaded the demo.")
    imports = {
        day: partial(
            import_pages, _actor(Role.LEAD), Pipeline.objects.get(name=name), HERE / source
        )
        for (name, source), day in zip(SOURCES.items(), (5, 11, 12), strict=True)
    }
    history.run_two_weeks(_actor(Role.EDITOR), _actor(Role.LEAD), run_jobs, imports)
    feed.pull_three_days(_actor(Role.EDITOR), run_jobs)
    _work_the_queue()
    editorial.fill_the_board(
        _actor(Role.EDITOR), _actor(Role.REVIEWER), _actor(Role.LEAD), run_jobs
    )
    _work_in_bulk()
    _send_a_set_for_review(run_jobs)
    ownership.pass_jobs_on(_actor(Role.EDITOR), _actor(Role.LEAD))
    import_pages(
        _actor(Role.LEAD), Pipeline.objects.get(name="demo-articles"), HERE / "articles.csv"
    )
    watching.set_a_review_date(_actor(Role.EDITOR))
    second_thoughts.change_minds(_actor(Role.EDITOR), _actor(Role.LEAD), run_jobs)
    newsroom.report_failures(_actor(Role.EDITOR), _actor(Role.LEAD), run_jobs)
    watching.watch_the_site(_actor(Role.EDITOR), _actor(Role.LEAD))
    _preview_a_file()


def _preview_a_file() -> None:
    """Add an upload that waits with its guess at a pipeline, and its forecast."""
    data = (HERE / "herbs.csv").read_bytes()
    upload_file(_actor(Role.LEAD), None, name="herbs.csv", size=len(data), file=BytesIO(data))


def _work_in_bulk() -> None:
    """Add a batch that has run, and a launch that waits for someone to review it."""
    lead = _actor(Role.LEAD)
    batch = preview_batch(
        lead,
        "assign",
        arguments={"to": ACCOUNTS[Role.EDITOR]},
        selection={"filter": {"pipeline": "demo-guides", "code": "missing_field"}},
        reason="The editor has the seed packets to fill these in from.",
    )
    start_batch(lead, batch)
    import_pages(lead, Pipeline.objects.get(name="demo-pests"), HERE / "pests.csv", hold=True)


def _send_a_set_for_review(run_jobs: Callable[[], None]) -> None:
    harvests = Pipeline.objects.get(name="demo-harvests")
    import_pages(_actor(Role.LEAD), harvests, HERE / "harvests.csv")
    run_jobs()
    repair(
        _actor(Role.EDITOR),
        harvests.jobs.get(page__key="Potatoes"),
        values={"sign": "Earlies are ready when they flower. Leave the rest until the tops die."},
        reason="That was true only of early potatoes.",
    )


def _work_the_queue() -> None:
    editor, lead = _actor(Role.EDITOR), _actor(Role.LEAD)
    repair(
        editor,
        claim(editor, _stuck("garlic under glass", "missing_field")),
        values={"sowing": "October to January"},
        reason="The cell was empty in the spreadsheet. Taken from the seed packet.",
    )
    repair(
        editor,
        _stuck("rocket in pots", "url_conflict"),
        values={"crop": "Wild rocket"},
        reason="This is Diplotaxis, not salad rocket, so it needs a name and a URL of its own.",
    )
    repair(
        editor,
        claim(editor, _stuck("winter in raised beds", "too_long")),
        values={"title": "How to grow winter purple sprouting broccoli in your raised beds"},
        reason="Reworded to fit the limit.",
    )
    abandon(lead, _stuck("kale in the ground", "duplicate_content"), reason="A row pasted twice.")
    pause(lead, _stuck("salsify under glass", "missing_field"), reason="Waiting for trial results.")
    live = Job.objects.filter(pipeline__name="demo-guides", page__visibility="published")
    first, second, third = live.order_by("-id")[:3]
    unlist(editor, first, reason="Kept for the newsletter's link, but too thin to index.")
    withdraw(lead, second, reason="The spacing is wrong, and readers have complained.")
    tip = {"tip": "Sow a short row every three weeks, and not all at once."}
    repair(
        editor, revise(editor, third, reason="A better tip."), values=tip, reason="From a trial."
    )
    gap = Job.objects.in_repair().filter(pipeline__name="demo-guides", code="too_long").latest("id")
    next_week = str(timezone.now().date() + timedelta(days=7))
    snooze(editor, gap, until=next_week, reason="The series is being renamed next week.")
    address = "/?pipeline=demo-guides&code=missing_field"
    save_view(editor, name="Guides with gaps", address=address, shared=True)
    claim(lead, _stuck("Living with slugs", "leftover_template"))


def _actor(role: Role) -> Actor:
    return Actor.of(User.objects.get(username=ACCOUNTS[role]))


def _stuck(title: str, code: str) -> Job:
    return Job.objects.get(
        pipeline__name__in=SOURCES, page__title__endswith=title, failure__code=code
    )
