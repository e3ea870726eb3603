from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from jobs.models.job import Job


class Notification(models.Model):
    """A piece of news for one person, derived from the audit log."""

    class Kind(models.TextChoices):
        MENTION = "mention"
        REPLY = "reply"
        HAND_OVER = "hand_over", "Handed over"
        CHANGES = "changes", "Changes asked for"
        FAILED = "failed", "Stopped"
        FINDING = "finding", "Fault found"
        REVIEW = "review"

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=20, choices=Kind)
    job = models.ForeignKey(Job, models.PROTECT, related_name="+", db_index=False)
    count = models.PositiveIntegerField(
        default=1, help_text="If it stands for many jobs, `job` is the last of them."
    )
    text = models.TextField()
    link = models.TextField(help_text="A path of the console.")
    at = models.DateTimeField(default=timezone.now)
    read = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["user", "kind"], condition=Q(read=False), name="unread_news")
        ]

    def __str__(self) -> str:
        return f"Notification {self.pk}"
