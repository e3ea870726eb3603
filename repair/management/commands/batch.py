from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from django.db.models import Count

from jobs.accounts.actors import Actor
from jobs.models import Batch, BatchState, Scope
from repair.batches import forecast
from repair.batches.operations import OFFERED, ON_JOBS, ON_PAGES, operation_of
from repair.batches.preview import preview_batch, preview_undo
from repair.batches.report import Tally, items_under
from repair.batches.steer import cancel_batch, pause_batch, prefer, resume_batch, start_batch
from repair.exports.as_json import batch_json
from repair.management.base import (
    MenderyCommand,
    Subject,
    actor_named,
    add_actor,
    add_json,
    add_reason,
    count,
)
from repair.queries.lookups import batch_numbered

FILTERS = ("pipeline", "site", "cause", "code", "state", "q", "held")
ARGUMENTS = (
    "field",
    "value",
    "template",
    "find",
    "replace",
    "reset",
    "scope",
    "to",
    "priority",
    "keep_source",
)
WITH_A_REASON: dict[str, Callable[..., Batch]] = {
    "pause": pause_batch,
    "resume": resume_batch,
    "cancel": cancel_batch,
}
BEYOND_REPAIR = {"resume", *(operation.name for operation in ON_PAGES if operation not in ON_JOBS)}
MOST_REASONS = 10


class Command(MenderyCommand):
    help = "Preview one action on many jobs, and start, steer or undo it."
    subject = Subject.JOBS

    def add_arguments(self, parser: ArgumentParser) -> None:
        commands = parser.add_subparsers(dest="command", required=True)
        for name in ("preview", "show", "prefer", "start", "undo", *WITH_A_REASON):
            each = commands.add_parser(name)
            add_json(each)
            if name == "preview":
                _add_preview_options(each)
            else:
                each.add_argument("id", type=int, metavar="ID")
            if name != "show":
                add_actor(each, required=True)
            if name in ("preview", "undo", *WITH_A_REASON):
                add_reason(each)
        start, preferring = commands.choices["start"], commands.choices["prefer"]
        start.add_argument("--per-day", type=count, metavar="N")
        start.add_argument(
            "--leave-failing", action="store_true", help="skip those that would fail"
        )
        commands.choices["undo"].add_argument(
            "--take-back", action="store_true", help="also withdraw or roll back what it published"
        )
        preferring.add_argument("--field", required=True, help="who gets a URL that several want")
        preferring.add_argument("--lowest", action="store_true", help="default: the highest")

    def handle(self, *, command: str, **options: Any) -> None:
        if command == "show":
            batch = batch_numbered(options["id"])
        else:
            batch = _act(command, actor_named(options["actor"]), options)
            if batch.state == BatchState.PREVIEW:
                self._finish_preview(batch)
        if options["json"]:
            self.say_json(batch_json(batch))
        else:
            self._report(batch)

    def _finish_preview(self, batch: Batch) -> None:
        with self.progress("Checking") as advance:
            while left := forecast.unchecked(batch).count():
                advance(batch.total - left, batch.total)
                forecast.check_some(batch, seconds=1)

    def _report(self, batch: Batch) -> None:
        tally = Tally.of(batch)
        self.say(f"{batch} ({batch.state}): {operation_of(batch)}. {batch.halted_because}".strip())
        for heading, total in tally.counts.items():
            if total:
                self.say(f"{total:>9,} {tally.words[heading]}")
            items = items_under(batch, heading).exclude(why="")
            reasons = items.values_list("why").annotate(count=Count("id")).order_by("-count")
            for why, many in reasons[:MOST_REASONS]:
                self.say(f"{many:>18,} {why}")
        if batch.state == BatchState.PREVIEW:
            self.say(f"To start it: mendery batch start {batch.pk} --as {batch.author}")


def _add_preview_options(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=[operation.name for operation in OFFERED])
    jobs = parser.add_argument_group("which jobs (default: the whole repair queue)")
    jobs.add_argument("--job", type=int, action="append", metavar="ID", help="repeatable")
    for name in FILTERS[:-1]:
        jobs.add_argument(f"--{name}")
    jobs.add_argument("--held", action="store_true", default=None, help="imported on hold")
    jobs.add_argument("--all", action="store_true", help="also jobs that are not in repair")
    what = parser.add_argument_group("the action's arguments")
    for name in ("field", "value", "template", "find", "replace", "to", "priority"):
        what.add_argument(f"--{name}")
    what.add_argument("--reset", action="store_true", default=None, help="drop the overrides")
    what.add_argument("--keep-source", action="store_true", default=None, help="when abandoning")
    what.add_argument("--scope", choices=Scope.values)


def _act(command: str, actor: Actor, options: dict[str, Any]) -> Batch:
    if command == "preview":
        return _preview(actor, options)
    batch = batch_numbered(options["id"])
    if command == "start":
        per_day, leave_failing = options["per_day"], options["leave_failing"]
        return start_batch(actor, batch, per_day=per_day, leave_failing=leave_failing)
    if command == "prefer":
        return prefer(actor, batch, field=options["field"], highest=not options["lowest"])
    if command == "undo":
        return preview_undo(actor, batch, reason=options["reason"], take_back=options["take_back"])
    return WITH_A_REASON[command](actor, batch, reason=options["reason"])


def _preview(actor: Actor, options: dict[str, Any]) -> Batch:
    filters, arguments = (
        {name: options[name] for name in names if options[name] is not None}
        for names in (FILTERS, ARGUMENTS)
    )
    beyond_repair = options["all"] or {"state", "held"} & set(filters)
    beyond_repair = beyond_repair or options["action"] in BEYOND_REPAIR
    selection = {"list": "jobs" if beyond_repair else "queue", "filter": filters}
    return preview_batch(
        actor,
        options["action"],
        arguments=arguments,
        selection=selection | ({"jobs": options["job"]} if options["job"] else {}),
        reason=options["reason"],
    )
