from django.db import models
from django.db.models import Q

from jobs.models.page import Page


class PageLink(models.Model):
    """A related link that a live page shows, so that it can be found when its target goes."""

    page = models.ForeignKey(Page, models.PROTECT, related_name="links")
    url = models.TextField("URL")
    target = models.ForeignKey(
        Page,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="Empty for a post of the inventory.",
    )
    due_at = models.DateTimeField(null=True, blank=True, help_text="When to see if it is dead.")
    error = models.TextField(
        blank=True, help_text="Why it is not mended. With no due time, nothing will try."
    )

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="links_due"),
            models.Index(fields=["page"], condition=Q(error__gt=""), name="links_unmended"),
        ]

    def __str__(self) -> str:
        return f"Link from page {self.page_id} to {self.url}"
