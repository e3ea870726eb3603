from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from jobs.models.event import Action, Event
from jobs.models.pipeline import Pipeline, PipelineVersion


class Upload(models.Model):
    """A file on its way in through the console or the API, or pulled from its address."""

    class State(models.TextChoices):
        NEEDS_PIPELINE = "needs_pipeline"
        CHECKING = "checking"
        READY = "ready"
        REFUSED = "refused"
        IMPORTING = "importing"
        DONE = "done"
        # Only a pull has these.
        FETCHING = "fetching"
        UNCHANGED = "unchanged"
        REPLACED = "replaced"
        REJECTED = "rejected"

    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+"
    )
    name = models.CharField(max_length=200)
    pipeline = models.ForeignKey(Pipeline, models.PROTECT, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=20, choices=State)
    reading = models.JSONField(
        default=dict, help_text="Source rules that differ from the pipeline's."
    )
    draft = models.JSONField(default=dict, help_text="The pipeline that importing it will make.")
    hold = models.BooleanField(default=False)
    partial = models.BooleanField(default=False, help_text="It has only some of the rows.")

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
    sheets = models.JSONField(default=list)
    forecast = models.JSONField(default=dict)
    samples = models.JSONField(default=list, help_text="A few of its pages, as they will look.")
    version = models.ForeignKey(
        PipelineVersion,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
        help_text="Of the pipeline, when it was previewed.",
    )
    begun_at = models.DateTimeField(default=timezone.now)
    refusal = models.TextField(blank=True)

    is_pull = models.BooleanField(default=False)
    digest = models.CharField(max_length=64, blank=True, help_text="Of the file that was pulled.")
    validators = models.JSONField(default=dict, help_text="Headers that ask whether it changed.")
    names = models.JSONField(default=list, help_text="The fields that its rows have.")
    brake = models.JSONField(default=list, help_text="Why it waited for a lead.")
    same_as = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="+", help_text="If unchanged."
    )

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="uploads_due")
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.pk])

    @property
    def is_started(self) -> bool:
        return self.state in (self.State.IMPORTING, self.State.DONE)

    @property
    def is_open(self) -> bool:
        """Whether a person can still change how it is read, start it or drop it."""
        states = self.State
        return self.state in (states.NEEDS_PIPELINE, states.CHECKING, states.READY, states.REFUSED)

    @property
    def is_being_read(self) -> bool:
        """Whether its counts are still to come. Its forecast follows them."""
        return self.due_at is not None and self.state != self.State.READY

    @property
    def is_outdated(self) -> bool:
        """Whether its pipeline has changed, or has had another import, since the preview."""
        if self.state != self.State.READY or (pipeline := self.pipeline) is None:
            return False
        imports = Event.objects.filter(action=Action.IMPORTED, subject=f"pipeline {pipeline}")
        since = imports.filter(job=None, at__gt=self.begun_at)
        return self.version_id != pipeline.current_id or since.exists()


class UploadPart(models.Model):
    """A piece of an uploaded file.

    It is in the database, since the web server and the scheduler may share no disk.
    """

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts")
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"Part of upload {self.upload_id}"
