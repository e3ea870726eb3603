from django.conf import settings
from django.db import models
from django.utils import timezone

from jobs.models.job import Job


class Thread(models.Model):
    """Comments on one passage of a field. The comments themselves are events of the audit log."""

    class Status(models.TextChoices):
        OPEN = "open"
        RESOLVED = "resolved"
        ACCEPTED = "accepted"

    job = models.ForeignKey(Job, models.PROTECT, related_name="threads")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False
    )
    created_at = models.DateTimeField(default=timezone.now)
    field = models.CharField(max_length=100)
    seen = models.JSONField(help_text="The field's whole text as it was displayed, packed.")
    start = models.PositiveIntegerField(help_text="Where the quote begins in that text.")
    quote = models.TextField(blank=True)
    replacement = models.TextField(  # noqa: DJ001  (an empty one suggests deleting the passage)
        null=True, blank=True
    )
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    settled_by = models.CharField(max_length=150, blank=True)

    def __str__(self) -> str:
        return f"Thread {self.pk}"
