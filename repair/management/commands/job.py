from argparse import ArgumentParser
from typing import Any

from jobs.content.markdown import cut_at_word
from jobs.values import Value, as_text
from repair.exports.as_json import job_detail
from repair.management.base import MenderyCommand, Subject, add_json
from repair.queries.lookups import job_numbered


class Command(MenderyCommand):
    help = "Show one job in full."
    subject = Subject.FINDING

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", type=int, metavar="ID")
        add_json(parser)

    def handle(self, **options: Any) -> None:
        job = job_numbered(options["id"])
        detail = job_detail(job)
        if options["json"]:
            self.say_json(detail)
            return
        self.say(f"{job}: {job.page.title}")
        self.say(f"{job.pipeline}, {job.state}; the page is {job.page.visibility} {job.page.url}")
        if job.failure:
            self.say("", f"Stopped at {job.failure.step}")
            for problem in job.failure.problems:
                self.say(f"  [{problem['code']}] {problem['message']}")
            self.say(f"  {job.failure.entry.advice}")
        self.say("", "Fields")
        for name, value in detail["fields"].items():
            mark = " (overridden)" if name in detail["overrides"] else ""
            self.say(f"  {name}{mark}: {_line(value)}")
        self.say("", "Attempts")
        for attempt in detail["attempts"]:
            self.say(f"  run {attempt['run']}  {attempt['step']:<12} {attempt['outcome']}")
        self.say("", "Events")
        for event in job.events.order_by("id"):
            self.say(f"  {event.at:%Y-%m-%d %H:%M:%S}  {event}. {event.reason}".rstrip())
            for change in event.changes:
                self.say(f"    {change['field']}: {_line(change['old'])} → {_line(change['new'])}")


def _line(value: Value) -> str:
    return cut_at_word(" ".join(as_text(value).split()), 100) or "(empty)"
