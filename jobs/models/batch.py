from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django_fsm import FSMField, transition

from jobs.models.job import Job


class BatchState(models.TextChoices):
    PREVIEW = "preview"
    RUNNING = "running"
    PAUSED = "paused"
    STOPPED = "stopped"  # By itself.
    FINISHED = "finished"
    CANCELLED = "cancelled"


HALTED = (BatchState.PAUSED, BatchState.STOPPED)
UNFINISHED = (BatchState.PREVIEW, BatchState.RUNNING, *HALTED)


class Batch(models.Model):
    """One action on a frozen set of jobs. Its row is the lock for its items."""

    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    action = models.CharField(max_length=20)
    arguments = models.JSONField()
    selection = models.JSONField(help_text="How its jobs were chosen.")
    reason = models.TextField()
    total = models.PositiveIntegerField(default=0)
    newest_version = models.BigIntegerField(help_text="Of any pipeline, when it was previewed.")

    state = FSMField(choices=BatchState, default=BatchState.PREVIEW, protected=True)
    halted_because = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)

    preferred = models.CharField(
        max_length=101, blank=True, help_text="The field that decides who gets a URL; - is highest."
    )
    per_day = models.PositiveIntegerField(null=True, blank=True)
    leave_failing = models.BooleanField(
        default=False, help_text="Skip the jobs that the preview expects to fail."
    )
    results = models.CharField(
        max_length=200, blank=True, help_text="A mark for each of the latest since it last began."
    )
    resumed = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "batches"
        indexes = [models.Index(fields=["state"], name="batches_by_state")]

    def __str__(self) -> str:
        return f"Batch {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("batch", args=[self.pk])

    @transition(state, source=BatchState.PREVIEW, target=BatchState.RUNNING)
    def start(self) -> None:
        self.started_at = timezone.now()

    @transition(state, source=BatchState.RUNNING, target=BatchState.PAUSED)
    def pause(self, why: str) -> None:
        self.halted_because = why

    @transition(state, source=BatchState.RUNNING, target=BatchState.STOPPED)
    def stop(self, why: str) -> None:
        self.halted_because = why

    @transition(state, source=HALTED, target=BatchState.RUNNING)
    def resume(self) -> None:
        """Let the batch go on. It begins again with a few jobs, and a clean record."""
        self.halted_because, self.results, self.resumed = "", "", True

    @transition(state, source=[BatchState.RUNNING, *HALTED], target=BatchState.FINISHED)
    def finish(self) -> None:
        self.halted_because, self.ended_at = "", timezone.now()

    @transition(state, source=UNFINISHED, target=BatchState.CANCELLED)
    def cancel(self, why: str) -> None:
        self.halted_because, self.ended_at = why, timezone.now()


class Forecast(models.TextChoices):
    UNCHECKED = "unchecked"
    PASSES = "passes"
    FAILS = "fails"
    SKIPPED = "skipped"


class Result(models.TextChoices):
    WAITING = "waiting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    INTERRUPTED = "interrupted"  # Someone paused, abandoned or re-ran the job in mid-run.
    SKIPPED = "skipped"


class BatchItem(models.Model):
    """One job of a batch: as it was previewed, what was expected of it and what came of it."""

    prepared: Any = None
    """What its operation has worked out before taking any lock. It is not stored."""

    # No constraints in the database: checking them would triple the time to freeze a large set,
    # and no job is ever deleted.
    batch = models.ForeignKey(
        Batch, models.CASCADE, related_name="items", db_index=False, db_constraint=False
    )
    job = models.ForeignKey(
        Job, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    # Not the id: PostgreSQL would find each next item by walking the primary key from its start.
    position = models.PositiveIntegerField()
    seen_version = models.PositiveIntegerField()
    seen_run = models.PositiveIntegerField()
    seen_state = models.CharField(max_length=50)

    forecast = models.CharField(max_length=12, choices=Forecast, db_default=Forecast.UNCHECKED)
    result = models.CharField(max_length=12, choices=Result, db_default=Result.WAITING)
    why = models.TextField(db_default="", help_text="What it has in common with other items.")
    note = models.TextField(db_default="", help_text="The same, of this job alone.")
    title = models.TextField(db_default="", help_text="As drafted: its page may not have one yet.")
    changes = models.JSONField(null=True, blank=True, help_text="With long values cut down.")

    # What it wants, if its own checks pass. Another item may want the same.
    path = models.TextField(db_default="")
    path_key = models.TextField(null=True, blank=True)  # noqa: DJ001  (keeps the index small)
    text_key = models.TextField(null=True, blank=True)  # noqa: DJ001
    rival = models.ForeignKey(
        "self",
        models.DO_NOTHING,
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
        db_constraint=False,
        help_text="The item that will get there first.",
    )

    # In a review by sample.
    stamp = models.TextField(db_default="", help_text="Of the content that would be approved.")
    words = models.PositiveIntegerField(db_default=0)
    flags = models.TextField(db_default="", help_text="What sets it apart, one on each line.")
    sampled_as = models.TextField(db_default="", help_text="Why the reviewer is to read it.")
    read_at = models.DateTimeField(null=True, blank=True)

    applied_at = models.DateTimeField(null=True, blank=True)
    last_event = models.ForeignKey(
        "Event",
        models.DO_NOTHING,
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
        db_constraint=False,
        help_text="The batch's last on the job, which is a new one if the page had none open.",
    )

    class Meta:
        indexes = [
            models.Index(
                fields=["batch", "result", "forecast", "position"], name="items_by_progress"
            ),
            models.Index(fields=["batch"], condition=~Q(sampled_as=""), name="sampled_items"),
            *(
                models.Index(
                    fields=["batch", column],
                    condition=Q(**{f"{column}__isnull": False}),
                    name=f"items_by_{column}",
                )
                for column in ("path_key", "text_key", "applied_at")
            ),
        ]

    def __str__(self) -> str:
        return f"Job {self.job_id} in batch {self.batch_id}"

    @property
    def name(self) -> str:
        return self.title or self.job.page.title
