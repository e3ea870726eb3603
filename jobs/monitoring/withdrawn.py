"""Opens withdrawn pages as a visitor would, to see that they are gone and stay so."""

import time
from dataclasses import replace
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from jobs.accounts.actors import SYSTEM
from jobs.content import markup, rendering
from jobs.engine import holds
from jobs.engine.locks import lock_page
from jobs.engine.periodic import ROWS_PER_PASS, postpone
from jobs.models import Action, Event, Page, Site, Visibility
from jobs.monitoring.host_throttle import SECONDS_PER_PAGE, HostThrottle, OutOfTime, host_of
from jobs.pipelines.bound import current
from jobs.publishing import revisions, schedule
from jobs.publishing.amending import for_a_while
from jobs.publishing.writes import Write
from jobs.sdk import Connector, StepError

SECONDS_PER_PASS = 1
NEXT_TRY = timedelta(minutes=10)


def recheck_withdrawn(site: Site | None = None, seconds: float = SECONDS_PER_PASS) -> int:
    due = Page.objects.filter(visibility=Visibility.WITHDRAWN, check_at__lte=timezone.now())
    due = due.filter(site=site) if site else due.exclude(site__name__in=holds.closed())
    pages = due.filter(hide_at=None, lease=None, intent=None).select_related("pipeline")
    return for_a_while(list(pages.order_by("check_at")[:ROWS_PER_PASS]), _recheck, seconds)


def is_still_shown(page: Page, site: Connector) -> bool:
    """Say whether readers get a page that is withdrawn.

    Its text counts, not the status alone: some sites answer 200 with a note that it has gone.
    """
    live = revisions.live_revision(page)
    if live is None:
        return False
    document = Write.of(page, live, site, live.job).document
    if site.folder and (held := site.look_up(replace(document, revision=0))) and held.revision:
        return True
    shown = site.read_back(page.url, page.path)
    if shown is None:  # Only a restore can have found it there, and nothing else can tell.
        return page.shown_wrongly
    text = rendering.without_additions(document.content.html)
    return shown.status == 200 and markup.shows_text(shown.html, text)


def _recheck(seen: Page) -> bool:
    if (ours := postpone(seen, "check_at", NEXT_TRY)) is None:
        return False
    site, rules = current(seen.pipeline).site, schedule.rules_of(seen.pipeline)
    try:
        if site.is_visited:
            throttle = HostThrottle(rules.per_minute, time.monotonic() + SECONDS_PER_PAGE)
            throttle.wait_for(host_of(site.base_url))
        shown = is_still_shown(seen, site)
    except (StepError, OutOfTime):
        return False
    with transaction.atomic():
        page = lock_page(seen.pk)
        if not ours.filter(live_revision=seen.live_revision, visibility=seen.visibility).exists():
            return False
        if shown and not page.shown_wrongly:
            Event.log(Action.STILL_SHOWN, SYSTEM, job=page.jobs.newest(), automatic=False)
        ours.update(
            shown_wrongly=shown, **({} if shown else {"check_at": schedule.next_recheck(rules)})
        )
    return True
