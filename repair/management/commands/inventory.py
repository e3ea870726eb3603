import time
from argparse import ArgumentParser
from typing import Any

from django.utils import timezone

from jobs.errors import Refusal
from jobs.models import SiteStatus
from jobs.publishing.inventory import read_some
from repair.actions.read_inventory import read_inventory
from repair.management.base import MenderyCommand, Subject, actor_named, add_actor
from repair.queries.lookups import site_named


class Command(MenderyCommand):
    help = "Read what a site holds now. Nothing is written to it."
    subject = Subject.IMPORTING

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="SITE")
        add_actor(parser, required=False)

    def handle(self, *, name: str, **options: Any) -> None:
        site = site_named(name)
        read_inventory(actor_named(options["actor"]), site)
        status = SiteStatus.objects.get(site=site)
        this_round = status.inventory_round
        while status.inventory_round == this_round:
            if status.inventory_error:
                raise Refusal(status.inventory_error)
            if not (
                status.inventory_due_at
                and status.inventory_due_at <= timezone.now()
                and read_some(status)
            ):
                time.sleep(0.1)  # A scheduler is at it too.
            status = SiteStatus.objects.get(site=site)
        self.say(f"{site} holds {site.posts.count():,} posts and pages besides ours.")
