from typing import Self

from django.db import models
from django.utils import timezone

from jobs.models.history import tracked
from jobs.sdk.registry import CONNECTORS


class SiteQuerySet(models.QuerySet["Site"]):
    def taking_pages(self) -> Self:
        """Leave out the systems that run elsewhere, as their connectors declare."""
        return self.exclude(kind__in=[k for k, each in CONNECTORS.items() if each.runs_elsewhere])


class Site(models.Model):
    """Where pages go. Its connector validates `options`."""

    name = models.SlugField(max_length=60, unique=True)
    kind = models.CharField(max_length=40)
    base_url = models.CharField("base URL", max_length=500)
    options = models.JSONField(default=dict)

    objects = SiteQuerySet.as_manager()
    history = tracked()

    def __str__(self) -> str:
        return self.name

    @property
    def definition(self) -> dict[str, object]:
        return {"kind": self.kind, "base_url": self.base_url, **self.options}


class Pipeline(models.Model):
    """A job type. Jobs always run its `current` version."""

    name = models.SlugField(max_length=60, unique=True)
    label = models.CharField(max_length=100)
    site = models.ForeignKey(Site, models.PROTECT, related_name="pipelines")
    definition = models.JSONField()
    current = models.ForeignKey("PipelineVersion", models.PROTECT, null=True, related_name="+")
    removed = models.BooleanField(
        default=False, help_text="A removed pipeline takes no imports and runs no jobs."
    )
    is_task = models.BooleanField(default=False, help_text="It works on other pipelines' pages.")
    held_at = models.DateTimeField(null=True, blank=True)
    hold_reason = models.TextField(blank=True)

    history = tracked(excluded_fields=["current", "is_task", "held_at", "hold_reason"])

    def __str__(self) -> str:
        return self.name


class PipelineVersion(models.Model):
    """A pipeline and its site as they stood at one time. Attempts point here."""

    pipeline = models.ForeignKey(Pipeline, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    definition = models.JSONField()
    site_definition = models.JSONField()
    author = models.CharField(max_length=150)
    reason = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["pipeline", "number"], name="one_version_per_number")
        ]

    def __str__(self) -> str:
        return f"version {self.number}"
