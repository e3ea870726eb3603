from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from jobs.models.job import Job
from jobs.models.page import Page
from jobs.models.pipeline import Site
from jobs.sdk.codes import FailureCode, look_up


class Finding(models.Model):
    """One kind of fault that a live page has now. It goes when the fault does; events remain."""

    page = models.ForeignKey(Page, models.PROTECT, related_name="findings", db_index=False)
    code = models.CharField(max_length=60)
    problems = models.JSONField(help_text="Each with its `subject`, such as the link.")
    dismissed = models.JSONField(default=list, help_text="The subjects that are to stay quiet.")
    dismissed_by = models.CharField(max_length=150, blank=True)
    dismissed_because = models.TextField(blank=True)
    heeded = models.BooleanField(default=True, help_text="Not all of its problems are dismissed.")
    job = models.ForeignKey(Job, models.PROTECT, related_name="+", db_index=False)
    first_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["page", "code"], name="one_finding_per_page_and_code")
        ]
        indexes = [models.Index(fields=["page"], condition=Q(heeded=True), name="findings_heeded")]

    def __str__(self) -> str:
        return f"{self.code} on page {self.page_id}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.heeded = bool(self.live_problems)
        super().save(*args, **kwargs)

    @property
    def entry(self) -> FailureCode:
        return look_up(self.code)

    @property
    def live_problems(self) -> list[dict[str, str]]:
        return [each for each in self.problems if each["subject"] not in self.dismissed]


class LinkStatus(models.Model):
    """What an address last answered, so that a link on many pages is opened once."""

    key = models.CharField(primary_key=True, max_length=64)
    checked_at = models.DateTimeField(db_index=True)
    gone_since = models.DateTimeField(null=True, blank=True)
    broken = models.BooleanField()

    class Meta:
        verbose_name_plural = "link statuses"

    def __str__(self) -> str:
        return self.key


class HostTurn(models.Model):
    """When a host may next be visited, by any process."""

    host = models.CharField(primary_key=True, max_length=300)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.host


class Measurement(models.Model):
    """How an address did in search, over a period that ends on a day."""

    site = models.ForeignKey(Site, models.PROTECT, related_name="+", db_index=False)
    url = models.TextField("URL")
    page = models.ForeignKey(
        Page, models.PROTECT, null=True, blank=True, related_name="measurements", db_index=False
    )
    since = models.DateField(null=True, blank=True)
    until = models.DateField()
    clicks = models.PositiveBigIntegerField()
    impressions = models.PositiveBigIntegerField()
    position = models.FloatField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["site", "url", "until"], name="one_measurement_a_day")
        ]
        indexes = [
            models.Index(
                fields=["page", "until"], condition=Q(page__isnull=False), name="page_measurements"
            )
        ]

    def __str__(self) -> str:
        return f"{self.url} until {self.until}"
