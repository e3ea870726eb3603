from django.db import models
from django.db.models import Q

from jobs.models.job import Job
from jobs.models.pipeline import Pipeline


class Stay(models.Model):
    """One spell of a job in the repair queue, and what came of it."""

    job = models.ForeignKey(Job, models.PROTECT, related_name="stays")
    pipeline = models.ForeignKey(Pipeline, models.PROTECT, related_name="+", db_index=False)
    first = models.BooleanField()
    failed_at = models.DateTimeField(help_text="Before any automatic retries.")
    began_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, blank=True)
    repaired_at = models.DateTimeField(null=True, blank=True, help_text="A person ran it again.")
    worked = models.BooleanField(
        null=True, blank=True, help_text="It then reached a gate or the end, and not the queue."
    )
    # Only on a job's first.
    closed_at = models.DateTimeField(null=True, blank=True)
    closed_as = models.CharField(max_length=50, blank=True)
    seconds_to_close = models.FloatField(null=True, blank=True)

    class Meta:
        # Each holds all that the dashboard reads with its time.
        indexes = [
            models.Index(fields=["began_at", "pipeline"], name="stays_began_at"),
            *(
                models.Index(
                    fields=[time, "pipeline", *more],
                    condition=Q(**{f"{time}__isnull": False}),
                    name=f"stays_{time}",
                )
                for time, *more in [
                    ("ended_at",),
                    ("repaired_at", "first", "worked"),
                    ("closed_at", "closed_as", "seconds_to_close"),
                ]
            ),
        ]

    def __str__(self) -> str:
        return f"Job {self.job_id} in repair from {self.began_at}"
