from django.db import models
from django.utils import timezone

from jobs.models.job import Job
from jobs.models.page import Page
from jobs.sdk import Content


class Revision(models.Model):
    """A page rendered and checked. Numbers only rise, so a site can tell which write is newer."""

    page = models.ForeignKey(Page, models.PROTECT, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    job = models.ForeignKey(Job, models.PROTECT, related_name="+", db_index=False)
    content = models.JSONField(help_text="Packed.")
    fields = models.JSONField(help_text="What it was rendered from, for a rollback. Packed.")
    digest = models.CharField(max_length=64)
    text_key = models.CharField(
        max_length=64, blank=True, help_text="The key under which its text is reserved."
    )
    created_at = models.DateTimeField(default=timezone.now)
    mends_links = models.BooleanField(
        default=False, help_text="It is the one before with its related links mended."
    )

    unpacked: Content | None = None

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["page", "number"], name="one_revision_per_number")
        ]

    def __str__(self) -> str:
        return f"Revision {self.number} of page {self.page_id}"


class WriteIntent(models.Model):
    """The record that a revision is on its way to the site, or may have arrived.

    It is deleted once we know.
    """

    page = models.OneToOneField(Page, models.PROTECT, primary_key=True, related_name="intent")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+", db_index=False)
    job = models.ForeignKey(Job, models.PROTECT, related_name="+", db_index=False)
    path = models.TextField()
    leaving = models.BooleanField(help_text="It moves or unlists a page that the sitemap names.")
    created_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(
        default=timezone.now, help_text="The latest time at which one of its requests was cut off."
    )
    check_at = models.DateTimeField(help_text="When the scheduler may next ask the site.")
    deploy = models.BigIntegerField(
        null=True,
        blank=True,
        help_text="It is in the folder, and waits for a deploy of this number.",
    )

    def __str__(self) -> str:
        return f"Write to page {self.page_id}"
