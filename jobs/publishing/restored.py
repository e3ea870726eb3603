"""Compares each site with a database that was restored from a backup, and then lifts its hold.

The site may be ahead of the backup, so nothing on it is written over. Where the two differ, the
page goes to a person.
"""

import time
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from jobs.accounts.actors import SYSTEM, Actor
from jobs.engine import holds, records, retry
from jobs.engine.locks import lock_job, lock_page
from jobs.engine.passes import ROWS_PER_PASS, for_each
from jobs.engine.plan import Plan
from jobs.intake.opening import new_job, open_by_itself
from jobs.models import Dependency, Page, Site, SiteStatus, Visibility
from jobs.models.states import State
from jobs.pipelines.bound import connector_for
from jobs.publishing import inventory, revisions, sitemaps
from jobs.publishing.writes import Write, note_theirs
from jobs.sdk import Connector, Holding, SiteConflict, StepError

SECONDS_PER_PASS = 2
NEXT_TRY = timedelta(minutes=1)
RESTORED = "Mendery was restored from a backup"


class CannotTell(Exception):
    pass


def hold_until_compared(site: Site, actor: Actor) -> None:
    """A hold that a person had put on the site stays theirs to release."""
    folder = connector_for(site.name, site.definition).folder
    Dependency.objects.get_or_create(name=site.name)
    dependency = holds.lock(site.name)
    if not dependency.held_by_hand or dependency.hold_reason.startswith(RESTORED):
        holds.hold(dependency, actor, f"{RESTORED}, and is comparing it with the site.")
    SiteStatus.objects.filter(site=site).update(
        compare_from=0,
        compare_at=timezone.now(),
        compare_rebuilds=folder is not None and not any(folder.glob("*")),
    )


def compare_sites() -> int:
    """The pass."""
    due = SiteStatus.objects.filter(compare_at__lte=timezone.now()).select_related("site")
    return for_each(list(due), _compare_some)


def _compare_some(status: SiteStatus) -> bool:
    # Putting off the next try keeps a second scheduler away meanwhile.
    row, later = SiteStatus.objects.filter(pk=status.pk), timezone.now() + NEXT_TRY
    if not row.filter(compare_at=status.compare_at).update(compare_at=later):
        return False
    site, deadline = status.site, time.monotonic() + SECONDS_PER_PASS
    connector = connector_for(site.name, site.definition)
    sent = site.pages.filter(pk__gte=status.compare_from or 0, last_revision__gt=0).order_by("id")
    pages = list(sent.exclude(restored_at=None)[:ROWS_PER_PASS])
    try:
        if connector.runs_elsewhere:
            raise CannotTell
        for page in pages:
            _compare(page, connector, rebuild=status.compare_rebuilds)
            status.compare_from = page.pk + 1
            if time.monotonic() > deadline:
                break
    except CannotTell:
        _explain(site, "the site cannot say what it holds. Compare the two before releasing it.")
        row.update(compare_from=None, compare_at=None)
        return True
    except StepError as error:
        _explain(site, f"cannot compare it with the site yet. {records.safe(error)}")
        row.update(compare_from=status.compare_from)
        return False
    if pages:
        row.update(compare_from=status.compare_from, compare_at=timezone.now())
    else:
        _finish(site)
    return True


def _explain(site: Site, ending: str) -> None:
    ours = Dependency.objects.filter(name=site.name, hold_reason__startswith=RESTORED)
    ours.update(hold_reason=f"{RESTORED}, and {ending}")


@transaction.atomic
def _finish(site: Site) -> None:
    if (dependency := holds.lock(site.name)).hold_reason.startswith(RESTORED):
        holds.release(dependency, SYSTEM, "Each page has been compared with the site.")
    SiteStatus.objects.filter(site=site).update(compare_from=None, compare_at=None)
    sitemaps.mark_all_changed(site)
    inventory.read_again(site)


def _compare(seen: Page, site: Connector, *, rebuild: bool) -> None:
    """If an engineer has lifted the hold early, a page that has been sent since is left alone."""
    if seen.last_revision > seen.revision_floor:
        return
    intent, live = revisions.intent_of(seen), revisions.live_revision(seen)
    revision = intent.revision if intent else live or revisions.numbered(seen, seen.last_revision)
    write = Write.of(seen, revision, site, revision.job)
    if rebuild and live:
        site.publish(Write.of(seen, live, site, live.job).document, lambda: None)
    if (holding := site.look_up(write.document)) is None:
        raise CannotTell
    with transaction.atomic():
        page = lock_page(seen.pk)
        if page.last_revision != seen.last_revision:
            return
        error = _difference(page, site, holding)
        is_news = (holding.revision or 0) > (page.live_revision or 0)
        if error is None and (intent or is_news or holding.staged):
            write.settle(page, holding, revision.job)
        elif error:
            write.drop(page)
            _note_difference(page, holding)
            _stop(page, error)


def _difference(page: Page, site: Connector, holding: Holding) -> StepError | None:
    if holding.theirs:
        known = page.changed_there or not page.live_revision  # Its job will meet that by itself.
        return None if known else SiteConflict(site.name, holding.theirs, own=True)
    held, live = holding.revision or 0, page.live_revision or 0
    if held > live and not page.revisions.filter(number=held).exists():
        what = "a later version of the page than the backup"
    elif held < live and page.is_live and not page.is_in_doubt:
        what = "lost the page, or it was moved or withdrawn after the backup"
    else:
        return None
    return StepError("changed_since_backup", f"{site.name} has {what}.", endpoint=page.url)


def _note_difference(page: Page, holding: Holding) -> None:
    if holding.theirs:
        note_theirs(page, holding.theirs)
    elif page.is_live and not holding.revision:
        page.visibility = Visibility.WITHDRAWN
    page.changed_there, page.needs_recheck = True, False
    page.save(update_fields=["changed_there", "needs_recheck", "visibility"])


def _stop(page: Page, error: StepError) -> None:
    """On its open job or a new one. A blocked or proposed job is with a person already."""
    job = lock_job(page.jobs.latest("id"))
    if not job.is_open:
        job = open_by_itself(new_job(page, page.pipeline, before=job), f"{RESTORED}.")
    if not job.may_run() or hasattr(job, "lease"):
        return
    plan = Plan.load(job)
    step = next((each for each in plan.pipeline.steps if each.publishes), plan.pipeline.steps[-1])
    failure = records.record_found(plan, step, error, "restore")
    job.version += 1
    retry.send_to_repair(job, failure, lambda: job.fail_elsewhere(State.NEEDS_MANUAL_REPAIR))
