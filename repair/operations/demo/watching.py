"""Lets faults befall some of the demo's live pages, and has monitoring find them."""

from datetime import timedelta
from pathlib import Path

from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.models import Job
from jobs.monitoring import rechecks
from jobs.pipelines.bound import current
from jobs.web import own
from repair.actions.import_measurements import import_measurements
from repair.actions.repair import repair
from repair.actions.revise import revise


def set_a_review_date(editor: Actor) -> None:
    reason, day = "Seed law changes often.", timezone.now().date() - timedelta(days=3)
    job = revise(editor, _job_at("/saving-seed/"), reason=reason)
    repair(editor, job, values={"review_by": str(day)}, reason=reason)


def watch_the_site(editor: Actor, lead: Actor) -> None:
    page = _job_at("/compost/").page
    import_measurements(lead, page.site, Path(__file__).with_name("search.csv"))
    file = own.file_for(current(page.pipeline).site, page.url)
    assert file
    file.write_text(file.read_text("utf-8").replace("index, follow", "noindex", 1), "utf-8")
    for each in page.site.pages.filter(path__in=["/compost/", "/saving-seed/", "/rotation/"]):
        rechecks.recheck(each)
    revise(
        editor, _job_at("/watering/"), task="demo-refresh", reason="Hosepipe rules have changed."
    )


def _job_at(path: str) -> Job:
    return Job.objects.filter(page__site__name="demo-garden", page__path=path).newest()
