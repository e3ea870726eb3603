"""The scheduler's duties. Each is one bounded pass that is safe to run twice at once."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from jobs.drafting.suggesting import answer_questions
from jobs.engine import dispatch, presence
from jobs.engine.ageing import end_watches, reprioritise
from jobs.engine.claims import lapse_idle_claims
from jobs.engine.expiry import stop_expired_pages
from jobs.engine.older_overrides import compare_older_overrides
from jobs.engine.replanning import note_unknown_authors, replan_reviews
from jobs.engine.rescue import rescue_lost_jobs
from jobs.engine.snoozing import wake_snoozed
from jobs.monitoring.links import forget_links
from jobs.monitoring.rechecks import (
    drop_findings_of_the_withdrawn,
    hasten_dropped_findings,
    recheck_due,
)
from jobs.monitoring.withdrawn import recheck_withdrawn
from jobs.publishing.canonicals import (
    reopen_broken_canonicals,
    reopen_broken_redirects,
    requeue_those_awaiting,
)
from jobs.publishing.deploys import confirm_deployed, deploy_sites
from jobs.publishing.hiding import hide_pages
from jobs.publishing.inventory import read_inventories
from jobs.publishing.mending import mend_links
from jobs.publishing.reconcile import reconcile_writes
from jobs.publishing.reservations import requeue_those_waiting
from jobs.publishing.restored import compare_sites
from jobs.publishing.sitemaps import rebuild_changed
from repair.actions.adopt import adopt_marked_posts
from repair.alerts.incidents import watch_for_incidents
from repair.alerts.notifications import forget_notifications, gather_news
from repair.alerts.outbox import forget_messages, send_due
from repair.alerts.waiting_reviews import summarise_reviews
from repair.batches.running import advance_batches, forget_previews
from repair.imports.pulls import pull_sources
from repair.imports.uploads import advance_uploads, forget_uploads
from repair.insights.tallies import add_up_attempts, forget_minutes
from repair.operations.accounts import forget_sessions
from repair.queries.counting import fold_counts


class Lane(Enum):
    """The passes of a lane share its threads, so nothing slow in one lane delays another."""

    WORKERS = auto()
    """They keep the workers going, and take a moment."""
    RECORDS = auto()
    BATCHES = auto()
    """People watch it, so it goes again at once while it finds work."""
    UPLOADS = auto()
    """A file that is being read must stay with one thread."""
    OUTSIDE = auto()
    """They may wait for a site or a service."""


THREADS = {Lane.WORKERS: 1, Lane.RECORDS: 2, Lane.BATCHES: 1, Lane.UPLOADS: 1, Lane.OUTSIDE: 4}
"""Each has a connection to the database."""


@dataclass(frozen=True)
class Pass:
    run: Callable[[], int]
    """Returns how many things it did."""
    every_seconds: float
    lane: Lane = Lane.RECORDS
    awaited: bool = True
    """`drain` goes on for as long as it finds something to do."""


UPKEEP = [
    Pass(rescue_lost_jobs, 1, Lane.WORKERS),
    Pass(advance_batches, 0.2, Lane.BATCHES),
    Pass(pull_sources, 1, Lane.OUTSIDE),
    Pass(advance_uploads, 0.2, Lane.UPLOADS),
    Pass(forget_uploads, 3600),
    Pass(requeue_those_waiting, 2),
    Pass(reconcile_writes, 2, Lane.OUTSIDE),
    Pass(compare_sites, 1, Lane.OUTSIDE),
    Pass(hide_pages, 0.5, Lane.OUTSIDE),
    Pass(mend_links, 1, Lane.OUTSIDE),
    Pass(requeue_those_awaiting, 2),
    Pass(reopen_broken_canonicals, 30),
    Pass(reopen_broken_redirects, 30),
    Pass(read_inventories, 1, Lane.OUTSIDE),
    Pass(adopt_marked_posts, 1),
    Pass(rebuild_changed, 2),
    Pass(deploy_sites, 2, Lane.OUTSIDE),
    Pass(confirm_deployed, 1, Lane.OUTSIDE),
    Pass(replan_reviews, 2),
    Pass(note_unknown_authors, 10),
    Pass(compare_older_overrides, 10),
    Pass(reprioritise, 5),
    Pass(lapse_idle_claims, 30),
    Pass(wake_snoozed, 60),
    Pass(end_watches, 60),
    Pass(forget_previews, 10),
    Pass(answer_questions, 0.5, Lane.OUTSIDE),
    Pass(hasten_dropped_findings, 10, awaited=False),
    Pass(recheck_due, 0.5, Lane.OUTSIDE, awaited=False),
    Pass(recheck_withdrawn, 1, Lane.OUTSIDE, awaited=False),
    Pass(drop_findings_of_the_withdrawn, 30, awaited=False),
    Pass(forget_links, 3600, awaited=False),
    Pass(fold_counts, 1, awaited=False),
    Pass(stop_expired_pages, 60),
    Pass(add_up_attempts, 2, awaited=False),
    Pass(forget_minutes, 600, awaited=False),
    Pass(watch_for_incidents, 15, awaited=False),
    Pass(gather_news, 2, awaited=False),
    Pass(forget_notifications, 3600, awaited=False),
    Pass(summarise_reviews, 60, awaited=False),
    Pass(send_due, 1, Lane.OUTSIDE, awaited=False),
    Pass(forget_messages, 3600, awaited=False),
    Pass(forget_sessions, 3600, awaited=False),
]

# `drain` runs the jobs itself, so it has no use for these.
MESSAGING = [
    Pass(dispatch.wake_workers, 1, Lane.WORKERS),
    Pass(dispatch.ping_workers, presence.ANNOUNCE_SECONDS, Lane.WORKERS),
]
