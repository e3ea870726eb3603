from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from jobs.accounts.actors import COMMAND_LINE
from jobs.models import Site
from jobs.pipelines import credentials
from jobs.pipelines.bound import connector_for
from jobs.publishing.sitemaps import INDEX
from repair.management.base import MenderyCommand, Subject
from repair.operations.backups import restore


class Command(MenderyCommand):
    help = "Load a backup into an empty installation. One of SQLite can go into PostgreSQL."
    subject = Subject.UPKEEP

    def add_arguments(self, parser: ArgumentParser) -> None:
        text = "a backup, or a folder of them, to take the newest"
        parser.add_argument("path", metavar="PATH", type=Path, help=text)
        text = "nothing has run since the backup, as in a move, so no site need be held"
        parser.add_argument("--planned", action="store_true", help=text)

    def handle(self, *, path: Path, planned: bool, **options: Any) -> None:
        restored = restore(COMMAND_LINE, path, planned=planned)
        self.say(f"Restored the backup of {restored.manifest.made_at:%Y-%m-%d %H:%M} UTC.")
        if restored.held_sites:
            self.say(f"On hold until compared with it: {', '.join(restored.held_sites)}.")
            self.say("The scheduler, or “mendery drain”, does that and releases them.")
        for row in credentials.unreadable():
            self.say(f"The {row} is not in the backup in a form that this machine can read.")
            self.say("Type it again under Set-up, or set MENDERY_CREDENTIAL_KEY as it was.")
        for site in Site.objects.order_by("name"):
            folder = connector_for(site.name, site.definition).folder
            if folder and not (folder / INDEX).exists():
                otherwise = "" if planned else ", or it is written again as it was at the backup"
                self.say(f"The site {site} is not in {folder}. Move it there first{otherwise}.")
