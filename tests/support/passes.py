"""The scheduler's passes as `Scenario.run` makes them, leaving out those with nothing to work on.

Building the queries of thirty idle passes takes longer than running a job does. A pass that is not
named here always runs, and a real scheduler runs them all.
"""

from dataclasses import replace
from functools import cache

from django.db import connection

from config.passes import UPKEEP
from jobs import models
from repair.alerts import news

WORKS_ON = {
    "adopt_marked_posts": [models.SitePost.objects.all()],
    "advance_batches": [
        models.Batch.objects.filter(state="running"),
        models.BatchItem.objects.filter(result__in=["waiting", "running"]),
    ],
    "advance_uploads": [models.Upload.objects.all()],
    "answer_questions": [models.ModelSuggestion.objects.all()],
    "compare_older_overrides": [models.Override.objects.filter(seen__isnull=True)],
    "compare_sites": [models.SiteStatus.objects.exclude(compare_at=None)],
    "confirm_deployed": [models.SiteStatus.objects.exclude(deploy_wanted=0)],
    "deploy_sites": [models.SiteStatus.objects.exclude(deploy_wanted=0)],
    "drop_findings_of_the_withdrawn": [models.Finding.objects.all()],
    "end_watches": [models.Job.objects.exclude(watched_until=None)],
    "forget_links": [models.HostTurn.objects.all(), models.LinkStatus.objects.all()],
    "forget_messages": [models.Message.objects.all()],
    "forget_minutes": [models.AttemptTally.objects.all()],
    "forget_notifications": [models.Notification.objects.all()],
    "forget_previews": [models.Batch.objects.all()],
    "forget_uploads": [models.Upload.objects.all()],
    "gather_news": [models.Event.objects.filter(action__in=news.OF_JOBS)],
    "hasten_dropped_findings": [models.Finding.objects.all()],
    "hide_pages": [models.Page.objects.exclude(hide_at=None)],
    "lapse_idle_claims": [models.Job.objects.exclude(claimed_until=None)],
    "mend_links": [models.PageLink.objects.exclude(due_at=None)],
    "note_unknown_authors": [models.Job.objects.filter(authors=models.Job.AUTHORS_UNKNOWN)],
    "pull_sources": [models.Pipeline.objects.filter(definition__source__has_key="url")],
    "read_inventories": [models.SiteStatus.objects.exclude(inventory_due_at=None)],
    "rebuild_changed": [models.SitemapChange.objects.all()],
    "recheck_withdrawn": [models.Page.objects.filter(visibility="withdrawn")],
    "reconcile_writes": [
        models.WriteIntent.objects.all(),
        models.Page.objects.filter(needs_recheck=True),
    ],
    "reopen_broken_canonicals": [models.Page.objects.exclude(canonical=None)],
    "reopen_broken_redirects": [models.Page.objects.exclude(redirect_to="")],
    "replan_reviews": [models.Job.objects.filter(state__in=["awaiting_review", "retry_wait"])],
    "requeue_those_awaiting": [models.Failure.objects.exclude(awaited_path=None)],
    "requeue_those_waiting": [models.Reservation.objects.exclude(released_at=None)],
    "rescue_lost_jobs": [models.Lease.objects.all()],
    "stop_expired_pages": [models.Page.objects.exclude(expires_at=None)],
    "summarise_reviews": [models.Channel.objects.all()],
    "wake_snoozed": [models.Job.objects.exclude(snoozed_until=None)],
    "send_due": [models.Message.objects.all()],
}
"""For a pass, rows without which it can do nothing."""

WATCHING = {"add_up_attempts", "fold_counts", "watch_for_incidents"}
"""These have work after every job, and only figures, alerts or a smaller table come of it."""

assert {*WORKS_ON, *WATCHING} <= {each.run.__name__ for each in UPKEEP}


@cache
def _statements(name):
    return [rows.values("pk")[:1].query.sql_with_params() for rows in WORKS_ON[name]]


def _has_rows(name):
    with connection.cursor() as cursor:
        for sql, parameters in _statements(name):
            cursor.execute(sql, parameters)
            if cursor.fetchone():
                return True
    return False


def _unless_idle(duty):
    name = duty.run.__name__
    if name not in WORKS_ON:
        return duty
    return replace(duty, run=lambda: duty.run() if _has_rows(name) else 0)


def needed(*, watching):
    return [_unless_idle(each) for each in UPKEEP if watching or each.run.__name__ not in WATCHING]
