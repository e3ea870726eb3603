from django.db import models
from django.db.models import Q

from jobs.models.job import Job
from jobs.models.pipeline import PipelineVersion


class Outcome(models.TextChoices):
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    INTERRUPTED = "interrupted"  # The job was edited, paused or abandoned before the step acted.


class Attempt(models.Model):
    """One execution of one step. Once it has finished, the database refuses to change it."""

    COUNTED = "counted"
    """The fingerprint of another system's task that is among the successes which it counts."""

    job = models.ForeignKey(Job, models.PROTECT, related_name="attempts")
    run = models.PositiveIntegerField()
    step = models.CharField(max_length=60)
    pipeline_version = models.ForeignKey(
        PipelineVersion, models.PROTECT, related_name="+", db_index=False
    )
    dependency = models.CharField(max_length=60, blank=True, help_text="What the step calls.")
    worker = models.CharField(max_length=200)
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True, blank=True)
    outcome = models.CharField(max_length=20, choices=Outcome, default=Outcome.RUNNING)
    fingerprint = models.CharField(max_length=70, blank=True)
    input = models.JSONField(default=dict, help_text="Packed.")
    output = models.JSONField(default=dict, help_text="Packed. After a failure: how far it got.")
    warnings = models.JSONField(default=list)
    usage = models.JSONField(null=True, blank=True, help_text="Such as a model and its tokens.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["job"], condition=Q(finished_at=None), name="one_open_attempt_per_job"
            ),
            models.CheckConstraint(
                name="an_attempt_finishes_with_an_outcome",
                condition=Q(outcome=Outcome.RUNNING, finished_at=None)
                | (~Q(outcome=Outcome.RUNNING) & Q(finished_at__isnull=False)),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.step} in run {self.run} of job {self.job_id}"
