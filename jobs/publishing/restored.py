"""Holds each site after a restore, until a pass has compared every page with it."""

import time
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from jobs.accounts.actors import SYSTEM, Actor
from jobs.engine import holds, records
from jobs.engine.periodic import ROWS_PER_PASS, for_each, postpone
from jobs.models import Dependency, Job, Site, SiteStatus, State
from jobs.pipelines.bound import connector_for
from jobs.publishing import inventory, sitemaps
from jobs.publishing.comparing import RESTORED, CannotTell, compare
from jobs.sdk import StepError

SECONDS_PER_PASS = 2
NEXT_TRY = timedelta(minutes=1)


def hold_until_compared(site: Site, actor: Actor) -> None:
    """Hold a site, and have its pages compared with it.

    A hold that a person had put on the site stays theirs to release.
    """
    Dependency.objects.get_or_create(name=site.name)
    dependency = holds.lock(site.name)
    if not dependency.held_by_hand or dependency.hold_reason.startswith(RESTORED):
        holds.hold(dependency, actor, f"{RESTORED}, and is comparing it with the site.")
    # Not only those that would write: one that reads its page back might find it gone.
    under_way = Q(state=State.QUEUED) | Q(state=State.RETRY_WAIT, failure__isnull=False)
    Job.objects.filter(under_way, pipeline__site=site, waiting_on="").update(waiting_on=site.name)
    SiteStatus.objects.filter(site=site).update(
        compare_from=0, compare_at=timezone.now(), compare_rebuilds=None
    )


def compare_sites() -> int:
    """Compare some more pages of each restored site that is due."""
    due = SiteStatus.objects.filter(compare_at__lte=timezone.now()).select_related("site")
    return for_each(list(due), _take_a_turn)


def _take_a_turn(status: SiteStatus) -> bool:
    if postpone(status, "compare_at", NEXT_TRY) is None:
        return False
    row = SiteStatus.objects.filter(pk=status.pk)
    try:
        finished = _compare_some(status)
    except CannotTell:
        _explain(status.site, "the site cannot say what it has. Compare them, then lift the hold.")
        row.update(compare_from=None, compare_at=None)
        return True
    except StepError as error:
        _explain(status.site, f"cannot compare it with the site yet. {records.safe(error)}")
        row.update(compare_from=status.compare_from)
        return False
    if finished:
        _finish(status.site)
    else:
        row.update(compare_from=status.compare_from, compare_at=timezone.now())
    return True


def _compare_some(status: SiteStatus) -> bool:
    """Compare the next pages, move `compare_from` on, and say whether no page was left."""
    site = status.site
    connector = connector_for(site.name, site.definition)
    if connector.runs_elsewhere:
        raise CannotTell
    left = site.pages.filter(pk__gte=status.compare_from or 0).exclude(restored_at=None)
    pages = list(left.order_by("id")[:ROWS_PER_PASS])
    if not pages:
        return True
    found = _survey(site, pages[0].restored_at)
    if status.compare_rebuilds is None:
        status.compare_rebuilds = connector.folder is not None and not found
        status.save(update_fields=["compare_rebuilds"])
    deadline = time.monotonic() + SECONDS_PER_PASS
    for page in pages:
        compare(page, connector, found.get(str(page.uuid), ()), rebuild=status.compare_rebuilds)
        status.compare_from = page.pk + 1
        if time.monotonic() > deadline:
            break
    return False


@lru_cache(maxsize=8)
def _survey(site: Site, restored_at: datetime | None) -> Mapping[str, Sequence[str]]:
    """Return the paths at which the site has each page.

    It asks once for each restore: the site is on hold, so what is there stays so.
    """
    return connector_for(site.name, site.definition).survey()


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
    _survey.cache_clear()
