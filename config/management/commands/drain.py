import math
import sys
from argparse import ArgumentParser
from typing import Any

from django.db.models import Count

from config.drain import drain, outstanding
from jobs.errors import Refusal
from jobs.models import Job, Page
from repair.management.base import MenderyCommand, Subject


class Command(MenderyCommand):
    help = "Run due jobs in this process until none is left. For cron and CI."
    subject = Subject.RUNNING

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--timeout", type=float, default=math.inf, metavar="S", help="give up after S seconds"
        )

    def handle(self, *, timeout: float, **options: Any) -> None:
        total = outstanding()
        with self.progress("Running jobs") as advance:

            def show(left: int) -> None:
                advance(max(total - left, 0), total)

            drain(timeout, show if sys.stderr.isatty() else None)
        counts = Job.objects.values_list("state").annotate(count=Count("id")).order_by("state")
        self.say(", ".join(f"{count:,} {state}" for state, count in counts) or "There are no jobs.")
        if page := Page.objects.filter(hide_at__isnull=False).order_by("hide_at").first():
            why = page.hide_error or "Its site is on hold, or has yet to confirm an earlier write."
            raise Refusal(f"Every job has run, but {page.url} is not hidden yet. {why}")
