from argparse import ArgumentParser
from typing import Any

from repair.exports.spreadsheets import redirects_csv
from repair.management.base import MenderyCommand, Subject
from repair.queries.lookups import site_named


class Command(MenderyCommand):
    help = "Print a site's old and new URLs as CSV."
    subject = Subject.PAGES

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("site", metavar="SITE")

    def handle(self, *, site: str, **options: Any) -> None:
        for line in redirects_csv(site_named(site)):
            self.stdout.write(line, ending="")
