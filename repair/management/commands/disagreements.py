from argparse import ArgumentParser
from itertools import takewhile
from typing import Any

from jobs.values import as_text, clean_text
from repair.exports.as_json import disagreement_json
from repair.management.base import MenderyCommand, Subject, add_json
from repair.queries.lookups import pipeline_named
from repair.queries.paging import in_chunks
from repair.queries.source_changes import disagreements

LONGEST_SHOWN = 60


class Command(MenderyCommand):
    help = "List the corrections that differ from a newer value of the source."
    subject = Subject.IMPORTING

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--pipeline", metavar="NAME")
        add_json(parser)

    def handle(self, *, pipeline: str | None, **options: Any) -> None:
        found = disagreements(pipeline_named(pipeline).name if pipeline else "")
        overrides = in_chunks(found.select_related("page__pipeline"))
        if options["json"]:
            self.say_json(list(map(disagreement_json, overrides)))
            return
        for each in overrides:
            texts = [as_text(each.value), as_text(each.theirs)]
            alike = sum(takewhile(bool, map(str.__eq__, *texts)))
            start = max(alike - LONGEST_SHOWN // 2, 0)
            ours, theirs = (clean_text("…" * bool(start) + t[start:], LONGEST_SHOWN) for t in texts)
            line = f"{each.page.key}, {each.field}: ours is “{ours}”, and the source's “{theirs}”."
            self.say(" ".join(f"{each.page.jobs.newest()}, key {line}".split()))
        self.say(f"Disagreements: {found.count():,}.")
