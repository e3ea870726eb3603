from uuid import uuid4

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from jobs.models.history import tracked
from jobs.models.pipeline import Pipeline


class AlertKind(models.TextChoices):
    SPIKE = "spike"
    NEW_CAUSE = "new_cause", "New cause"
    IMPORT = "import"
    SOURCE = "source"
    UNKNOWN_ERRORS = "unknown_errors", "Unknown errors"
    ESCALATION = "escalation"
    HOLD = "hold", "On hold"
    AGEING = "ageing", "Ageing backlog"
    NO_WORKER = "no_worker", "No worker"


class Alert(models.Model):
    """One incident, from when it was noticed until it cleared."""

    key = models.CharField(max_length=300, help_text="The same for each incident of one thing.")
    kind = models.CharField(max_length=20, choices=AlertKind)
    pipeline = models.ForeignKey(
        Pipeline, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    message = models.TextField()
    link = models.TextField(blank=True, help_text="The console's path to the jobs behind it.")
    detail = models.JSONField(default=dict)
    raised_at = models.DateTimeField(default=timezone.now)
    seen_at = models.DateTimeField(default=timezone.now, help_text="When it last held.")
    announced = models.BooleanField(default=False)
    cleared_at = models.DateTimeField(null=True, blank=True)
    acknowledged_by = models.CharField(max_length=150, blank=True)
    muted_until = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["key"], condition=Q(cleared_at=None), name="one_alert_per_incident"
            )
        ]
        indexes = [models.Index(fields=["key", "id"], name="alerts_by_key")]

    def __str__(self) -> str:
        return f"Alert {self.pk}"

    @property
    def is_muted(self) -> bool:
        return self.muted_until is not None and self.muted_until > timezone.now()


class Channel(models.Model):
    """Somewhere that alerts and news are sent."""

    name = models.SlugField(max_length=60, unique=True)
    definition = models.JSONField()

    history = tracked()

    def __str__(self) -> str:
        return self.name


class Message(models.Model):
    """A message in the outbox.

    It is written with what it tells of, and sent afterwards, at least once.
    """

    uuid = models.UUIDField(default=uuid4, editable=False)
    channel = models.ForeignKey(
        Channel, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+"
    )
    alert = models.ForeignKey(Alert, models.PROTECT, null=True, blank=True, related_name="messages")
    type = models.CharField(max_length=40)
    data = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, blank=True, default=timezone.now)
    tries = models.PositiveIntegerField(default=0)
    reached = models.JSONField(default=list, help_text="The addresses that have taken its mail.")
    sent_at = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="a_message_goes_to_a_channel_or_a_user",
                condition=Q(channel=None, user__isnull=False) | Q(channel__isnull=False, user=None),
            )
        ]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="messages_due")
        ]

    def __str__(self) -> str:
        return f"{self.type} to {self.channel or self.user}"
