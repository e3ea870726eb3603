from collections.abc import Iterable
from typing import Any, Self

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone
from typing_extensions import TypedDict

from jobs.accounts.actors import SYSTEM, Actor
from jobs.models import sets
from jobs.models.batch import Batch
from jobs.models.job import Job
from jobs.values import Fields, Value, clean_text


class Action(models.TextChoices):
    """What an event records. Values are stable. Labels follow the actor's name in the audit log."""

    CREATED = "created", "created the job"
    PROPOSED = "proposed", "proposed the job"
    ACCEPTED = "accepted", "accepted the proposal"
    BLOCKED = "blocked", "blocked the job"
    UNBLOCKED = "unblocked", "unblocked the job"
    CONTRACT_CHANGED = "contract_changed", "changed the assignment"
    ATTACHED = "attached", "added evidence"
    REVIEW_REQUESTED = "review_requested", "asked for a review"
    APPROVED = "approved", "approved the page"
    APPROVED_IN_PART = "approved_in_part", "signed off other people's changes"
    CHANGES_REQUESTED = "changes_requested", "asked for changes"
    REJECTED = "rejected", "rejected the page"
    SCHEDULED = "scheduled", "scheduled the page"
    REPRIORITISED = "reprioritised", "changed the priority"
    OWNER_CHANGED = "owner_changed", "changed the owner"
    GATES_CHANGED = "gates_changed", "changed the reviews that the job needs"
    STARTED = "started", "started the job"
    HANDED_BACK = "handed_back", "put the job back in the queue"
    RETRY_SCHEDULED = "retry_scheduled", "scheduled a retry"
    WAITING = "waiting", "made the job wait for a service"
    FAILED = "failed", "sent the job to the repair queue"
    ESCALATED = "escalated", "escalated the job"
    RESCUED = "rescued", "took the job from a lost worker"
    REQUEUED = "requeued", "queued the job again"
    PUBLISHED = "published", "published the page"
    RECONCILED = "reconciled", "checked a write with the site"
    COMPLETED = "completed", "completed the job"
    SOURCE_CHANGED = "source_changed", "imported a changed source"
    OVERRIDE_RETIRED = "override_retired", "let the source's value replace a correction"
    OVERRIDE_KEPT = "override_kept", "kept a correction that differs from the source"
    PAGE_KEPT = "page_kept", "kept the page as it is, whatever its source says"
    EDITED = "edited", "edited the page"
    RERUN = "rerun", "re-ran the job"
    CLAIMED = "claimed", "claimed the job"
    RELEASED = "released", "released the claim"
    HANDED_OVER = "handed_over", "handed the job over"
    TAKEN_OVER = "taken_over", "took the job over"
    SAMPLE_UNDONE = "sample_undone", "undid the page's approval by sample"
    COMMENTED = "commented", "commented"
    THREAD_RESOLVED = "thread_resolved", "resolved a thread"
    THREAD_REOPENED = "thread_reopened", "reopened a thread"
    WAIVED = "waived", "waived a check"
    URL_TAKEN = "url_taken", "asked for another page's URL"
    REDIRECT_ENDED = "redirect_ended", "gave away the page's old address"
    UNLISTED = "unlisted", "unlisted the page"
    WITHDRAWN = "withdrawn", "withdrew the page"
    HIDDEN = "hidden", "had the site confirm that the page is hidden"
    HIDING_FAILED = "hiding_failed", "could not hide the page on the site"
    LINKS_MENDED = "links_mended", "mended the live page's related links"
    MENDING_ASKED = "mending_asked", "asked to mend the links that were dead before the upgrade"
    STILL_SHOWN = "still_shown", "found that the site still shows the withdrawn page"
    RESTORED = "restored", "restored the page"
    ROLLED_BACK = "rolled_back", "rolled the page back"
    ADOPTED = "adopted", "adopted the site's post"
    OVERWRITE_CHOSEN = "overwrite_chosen", "chose to overwrite the site's version"
    SITEMAP_FAILED = "sitemap_failed", "could not write a sitemap"
    INVENTORY_ASKED = "inventory_asked", "asked to read what the site has"
    REPORTED = "reported", "reported how the task ended"
    STOPPED_WAITING = "stopped_waiting", "stopped waiting for the other system"
    FOUND = "found", "found a fault on the live page"
    FINDING_GONE = "finding_gone", "found that a fault on the live page has gone"
    DISMISSED = "dismissed", "dismissed a finding"
    RECHECK_ASKED = "recheck_asked", "asked for a recheck"
    MEASURED = "measured", "imported search measurements"
    MODEL_ASKED = "model_asked", "asked the model"
    REVISED = "revised", "opened the page for editing"
    PAUSED = "paused", "paused the job"
    SNOOZED = "snoozed", "snoozed the job"
    WOKEN = "woken", "brought the snoozed job back"
    RESUMED = "resumed", "resumed the job"
    ABANDONED = "abandoned", "abandoned the job"
    PICKED_UP = "picked_up", "picked up work that was set aside"
    BATCH_STARTED = "batch_started", "started the batch"
    BATCH_PAUSED = "batch_paused", "paused the batch"
    BATCH_STOPPED = "batch_stopped", "stopped the batch"
    BATCH_RESUMED = "batch_resumed", "resumed the batch"
    BATCH_CANCELLED = "batch_cancelled", "cancelled the batch"
    BATCH_FINISHED = "batch_finished", "finished the batch"
    IMPORTED = "imported", "imported pages"
    PULL_ASKED = "pull_asked", "asked for a pull"
    PULL_ACCEPTED = "pull_accepted", "accepted a pull that was waiting"
    PULL_REJECTED = "pull_rejected", "rejected a pull"
    SITE_SAVED = "site_saved", "saved the site"
    PIPELINE_SAVED = "pipeline_saved", "saved the pipeline"
    PIPELINE_REMOVED = "pipeline_removed", "removed the pipeline"
    LIMITS_SAVED = "limits_saved", "set the limits"
    HELD = "held", "put a hold"
    HOLD_RELEASED = "hold_released", "lifted the hold"
    TEAM_SAVED = "team_saved", "saved the team"
    RULE_SAVED = "rule_saved", "saved the rule"
    CHANNEL_SAVED = "channel_saved", "saved the channel"
    ALERT_ACKNOWLEDGED = "alert_acknowledged", "acknowledged an alert"
    ALERT_MUTED = "alert_muted", "muted an alert"
    ALERT_UNMUTED = "alert_unmuted", "unmuted an alert"
    VIEW_SHARED = "view_shared", "shared a view"
    VIEW_DELETED = "view_deleted", "deleted a shared view"
    MAIL_CHOSEN = "mail_chosen", "chose what to get by email"
    PRUNED = "pruned", "dropped old stored values"
    TOKEN_ISSUED = "token_issued", "issued a token"
    TOKEN_REVOKED = "token_revoked", "revoked a token"
    USER_SAVED = "user_saved", "saved the account"
    INVITED = "invited", "gave out a link for choosing a password"
    PASSWORD_CHOSEN = "password_chosen", "chose a new password"
    ACCOUNT_LINKED = "account_linked", "linked the account with its sign-in at the provider"
    LET_IN = "let_in", "gave out a link for signing in without the provider"
    CAME_IN = "came_in", "signed in without the provider"
    FACTOR_ADDED = "factor_added", "set up a second factor"
    FACTOR_REMOVED = "factor_removed", "removed the second factor"
    CODES_RENEWED = "codes_renewed", "made new recovery codes"
    CODE_SPENT = "code_spent", "used a recovery code"
    UPGRADED = "upgraded", "upgraded the installation"
    BACKED_UP = "backed_up", "made a backup"
    BACKUP_RESTORED = "backup_restored", "restored a backup"


def action_choices() -> Iterable[tuple[str, object]]:
    """Give the choices through a function, so that a new action needs no migration."""
    return Action.choices


# Their changes are to the job's own terms. Those of a job's other events are to its page's fields.
ABOUT_THE_JOB = (
    *(Action.PROPOSED, Action.CONTRACT_CHANGED, Action.WAIVED, Action.ESCALATED),
    *(Action.REPRIORITISED, Action.OWNER_CHANGED, Action.GATES_CHANGED),
)


class Change(TypedDict):
    field: str
    old: Value
    new: Value


def changes_between(old: Fields, new: Fields) -> list[Change]:
    return [
        Change(field=name, old=old.get(name), new=new.get(name))
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    ]


class Event(models.Model):
    """One line of the audit log. The database refuses to change or delete it."""

    at = models.DateTimeField(default=timezone.now)
    action = models.CharField(max_length=40, choices=action_choices)
    actor = models.CharField(max_length=150, help_text="The name at the time.")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    automatic = models.BooleanField(help_text="Part of a job's routine, not a person's decision.")
    job = models.ForeignKey(Job, models.PROTECT, null=True, blank=True, related_name="events")
    batch = models.ForeignKey(
        Batch, models.PROTECT, null=True, blank=True, related_name="events", db_index=False
    )
    subject = models.TextField(blank=True, help_text="What it is about, if not a job.")
    from_state = models.CharField(max_length=50, blank=True)
    to_state = models.CharField(max_length=50, blank=True)
    reason = models.TextField(blank=True)
    changes = models.JSONField(default=list)
    detail = models.JSONField(default=dict)

    class Meta:
        indexes = [
            models.Index(fields=["-id"], condition=Q(automatic=False), name="events_by_people"),
            models.Index(
                fields=["actor", "-id"], condition=Q(automatic=False), name="events_by_person"
            ),
            models.Index(fields=["subject"], condition=Q(job=None), name="events_by_subject"),
            models.Index(
                fields=["batch", "job"], condition=Q(batch__isnull=False), name="events_by_batch"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.actor} {self.get_action_display()}"

    @classmethod
    def build(
        cls,
        action: Action,
        actor: Actor,
        *,
        reason: str = "",
        changes: Iterable[Change] = (),
        **columns: Any,
    ) -> Self:
        columns.setdefault("automatic", actor is SYSTEM)
        columns.setdefault("batch_id", actor.batch)
        return cls(
            action=action,
            actor=actor.name,
            user=actor.user,
            reason=clean_text(reason),
            changes=list(changes),
            **columns,
        )

    @classmethod
    def log(cls, action: Action, actor: Actor, **columns: Any) -> Self:
        event = cls.build(action, actor, **columns)
        sets.add(event)
        return event
