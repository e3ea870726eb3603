"""The scheduler's duties. Each is one bounded pass that is safe to run twice at once."""

from collections.abc import Callable
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Pass:
    run: Callable[[], int]
    """Returns how many things it did."""
    every_seconds: float
    awaited: bool = True
    """`drain` goes on for as long as it finds something to do."""


UPKEEP = [
    Pass(rescue_lost_jobs, 1),
    Pass(advance_batches, 0.2),
    Pass(pull_sources, 1),
    Pass(advance_uploads, 0.2),
    Pass(forget_uploads, 3600),
    Pass(requeue_those_waiting, 2),
    Pass(reconcile_writes, 2),
    Pass(compare_sites, 1),
    Pass(hide_pages, 0.5),
    Pass(mend_links, 1),
    Pass(requeue_those_awaiting, 2),
    Pass(reopen_broken_canonicals, 30),
    Pass(reopen_broken_redirects, 30),
    Pass(read_inventories, 1),
    Pass(adopt_marked_posts, 1),
    Pass(rebuild_changed, 2),
    Pass(deploy_sites, 2),
    Pass(confirm_deployed, 1),
    Pass(replan_reviews, 2),
    Pass(note_unknown_authors, 10),
    Pass(compare_older_overrides, 10),
    Pass(reprioritise, 5),
    Pass(lapse_idle_claims, 30),
    Pass(wake_snoozed, 60),
    Pass(end_watches, 60),
    Pass(forget_previews, 10),
    Pass(answer_questions, 0.5),
    Pass(hasten_dropped_findings, 10, awaited=False),
    Pass(recheck_due, 0.5, awaited=False),
    Pass(recheck_withdrawn, 1, awaited=False),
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
    Pass(send_due, 1, awaited=False),
    Pass(forget_messages, 3600, awaited=False),
    Pass(forget_sessions, 3600, awaited=False),
]

# `drain` runs the jobs itself, so it has no use for these.
MESSAGING = [
    Pass(dispatch.wake_workers, 1),
    Pass(dispatch.ping_workers, presence.ANNOUNCE_SECONDS),
]
