from argparse import ArgumentParser
from collections import Counter
from typing import Any

from jobs.errors import Refusal
from jobs.models import Site
from jobs.monitoring.rechecks import Result, recheck_now
from jobs.publishing import schedule
from repair.actions.recheck import recheck_site
from repair.management.base import MenderyCommand, Subject, actor_named, add_actor, add_json
from repair.queries.lookups import site_named

WORDS = {
    Result.SOUND: "sound",
    Result.OPENED: "given a job",
    Result.FAULTY: "still faulty",
    Result.PUT_OFF: "put off",
    Result.UNREACHABLE: "unreachable",
}


class Command(MenderyCommand):
    help = "Check live pages now, and open a job for each that has a fault."
    subject = Subject.PAGES

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--site", metavar="NAME")
        add_actor(parser, required=False)
        add_json(parser)

    def handle(self, *, site: str | None, **options: Any) -> None:
        actor, counts = actor_named(options["actor"]), Counter[Result]()
        sites = [site_named(site)] if site else list(Site.objects.order_by("name"))
        total = sum(recheck_site(actor, each) for each in sites)
        with self.progress("Rechecking") as advance:
            for result in (result for each in sites for result in recheck_now(each)):
                counts[result] += 1
                advance(counts.total(), total)
        if counts[Result.UNREACHABLE] == counts.total() > 0:
            failed = (r.filter(site__in=sites).exclude(check_error="") for r in schedule.watched())
            why = next(row.check_error for rows in failed for row in rows[:1])
            raise Refusal(f"No page could be rechecked. {why}")
        left = max(total - counts.total(), 0)
        if options["json"]:
            self.say_json({"pages": total, **{r: counts[r] for r in Result}, "scheduler": left})
            return
        said = [f"{counts[result]:,} {WORDS[result]}" for result in Result if counts[result]]
        if left:
            said.append(f"{left:,} left to the scheduler")
        self.say(f"{total:,} live pages: {', '.join(said)}." if total else "No page is live.")
