from typing import Self

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from jobs.models.job import Job
from jobs.models.states import MOVING


class RerunQuerySet(models.QuerySet["Rerun"]):
    def wanted(self) -> Self:
        """Keep those that their jobs are waiting for."""
        return self.filter(ended=False, run=F("job__run"), job__state__in=MOVING)


class Rerun(models.Model):
    """A request that another system run a task again. Change it only with its job locked."""

    job = models.ForeignKey(Job, models.PROTECT, related_name="reruns")
    run = models.PositiveIntegerField()
    ticket = models.CharField(max_length=80, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    message = models.JSONField(help_text="What the system is told. Emptied once it has started.")
    edits = models.JSONField(help_text="The overrides in that message.")

    offer_at = models.DateTimeField(
        null=True, blank=True, help_text="When a collector may next take it."
    )
    offers = models.PositiveIntegerField(default=0)
    started_by = models.CharField(max_length=200, blank=True, help_text="Only one can start it.")
    started_at = models.DateTimeField(null=True, blank=True)
    passed = models.JSONField(default=list, help_text="Each a task's position, part and parts.")
    ended = models.BooleanField(default=False, help_text="A report has moved its job on.")

    objects = RerunQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(
                fields=["offer_at"], condition=Q(offer_at__isnull=False), name="reruns_on_offer"
            )
        ]

    def __str__(self) -> str:
        return f"Re-run {self.ticket}"

    def has_passed(self, position: int) -> bool:
        """Say whether all the tasks that end this step of the chain have passed."""
        ends = [parts for at, _, parts in self.passed if at == position and parts]
        return bool(ends) and len(ends) >= max(ends)
