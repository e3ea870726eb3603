import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.db import Error

from config.first_use import migrate_if_needed
from jobs.errors import Refusal
from jobs.sdk.secrets import redact
from repair.management.base import MenderyCommand, Subject, add_json
from repair.operations.doctor import Finding, examine, examine_broker, examine_surroundings


class Command(MenderyCommand):
    help = "Check the settings, database, broker, workers, sites and promises."
    subject = Subject.UPKEEP

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_json(parser)

    def handle(self, **options: Any) -> None:
        findings = []
        for finding in _findings():
            findings.append(finding)
            if not options["json"]:
                detail = f": {finding.detail}" if finding.detail else ""
                self.say(f"{finding.level:<8} {finding.subject}{detail}")
        if options["json"]:
            self.say_json([asdict(finding) for finding in findings])
        if faults := sum(finding.level == "fault" for finding in findings):
            self.stderr.write(f"Faults found: {faults}.")
            sys.exit(1)


def _findings() -> Iterator[Finding]:
    yield from examine_surroundings()
    try:
        migrate_if_needed()
        yield from examine()
    except (Error, Refusal) as error:
        yield Finding("fault", "Database", redact(str(error).strip()))
    yield examine_broker()
