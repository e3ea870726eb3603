from collections.abc import Collection
from copy import copy

from django.db import models
from django.db.models import Q

from jobs.models import sets
from jobs.models.history import tracked
from jobs.models.page import Page
from jobs.values import Value


class Override(models.Model):
    """A person's value for one field of a page. Once accepted, it outlives its job."""

    page = models.ForeignKey(Page, models.PROTECT, related_name="overrides", db_index=False)
    field = models.CharField(max_length=100)
    value = models.JSONField()
    replaced = models.JSONField(
        null=True, blank=True, help_text="The value beneath it when it was made."
    )
    source_digest = models.CharField(max_length=64, help_text="The source its author saw.")
    author = models.CharField(max_length=150)
    reason = models.TextField()
    changed_at = models.DateTimeField(auto_now=True)

    # `planning.disagreements` works these out.
    seen = models.JSONField(
        null=True, blank=True, help_text="For each field that it hides, the values known to it."
    )
    theirs = models.JSONField(
        null=True, blank=True, help_text="What the source gives, if that has changed since."
    )
    is_disputed = models.BooleanField(default=False, db_default=False)

    history = tracked(excluded_fields=["seen", "theirs", "is_disputed"])

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["page", "field"], name="one_override_per_field")
        ]
        indexes = [
            models.Index(fields=["id"], condition=Q(is_disputed=True), name="overrides_disputed"),
            models.Index(fields=["id"], condition=Q(seen__isnull=True), name="overrides_unseen"),
        ]

    def __str__(self) -> str:
        return f"{self.field} of page {self.page_id}"

    def outdated_by(self, beneath: Value) -> bool:
        """Say whether the value beneath has changed since.

        Its author might then choose otherwise today.
        """
        return self.replaced is not None and beneath not in (self.replaced, self.value)


def overrides_of(page_id: int) -> list[Override]:
    return sets.of_page(page_id, Override, _of_pages)


def override_of(page_id: int, field: str) -> Override | None:
    return next((copy(each) for each in overrides_of(page_id) if each.field == field), None)


def _of_pages(pages: Collection[int]) -> models.QuerySet[Override]:
    return Override.objects.filter(page__in=pages)
