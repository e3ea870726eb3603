from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from jobs.models.pipeline import Pipeline


class Upload(models.Model):
    """A file on its way in through the console or the API."""

    class State(models.TextChoices):
        NEEDS_PIPELINE = "needs_pipeline"
        CHECKING = "checking"
        READY = "ready"
        REFUSED = "refused"
        IMPORTING = "importing"
        DONE = "done"

    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    name = models.CharField(max_length=200)
    pipeline = models.ForeignKey(Pipeline, models.PROTECT, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=20, choices=State)
    reading = models.JSONField(
        default=dict, help_text="Source rules that differ from the pipeline's."
    )
    hold = models.BooleanField(default=False)

    turn = models.PositiveIntegerField(
        default=0, help_text="Raised by whoever takes it up or changes it."
    )
    due_at = models.DateTimeField(
        null=True, blank=True, help_text="When a scheduler may take it up."
    )
    total = models.PositiveIntegerField(default=0)
    columns = models.JSONField(default=list)
    report = models.JSONField(default=dict)
    examples = models.JSONField(default=list)
    refusal = models.TextField(blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="uploads_due")
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.pk])


class UploadPart(models.Model):
    """A piece of an uploaded file.

    It is in the database, since the web server and the scheduler may share no disk.
    """

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts")
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"Part of upload {self.upload_id}"
