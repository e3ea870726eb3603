from django.db import models
from django.utils import timezone

from jobs.models.page import Page


class Attachment(models.Model):
    """A link or a file that backs up a page. Files are in the database, for every machine."""

    page = models.ForeignKey(Page, models.PROTECT, related_name="attachments")
    title = models.CharField(max_length=300)
    url = models.TextField("URL", blank=True)
    file_name = models.CharField(max_length=300, blank=True)
    file = models.BinaryField(null=True)
    digest = models.CharField(max_length=64, blank=True, help_text="Of what `fetch` read there.")
    author = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.title
