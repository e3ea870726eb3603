from django.db import models
from django.db.models import Q

from jobs.models.page import Page
from jobs.models.pipeline import Site


class Reservation(models.Model):
    """A page's sole right to a path, or to a text, on its site. The constraint decides races."""

    class Kind(models.TextChoices):
        PATH = "path"
        TEXT = "text"

    class Status(models.TextChoices):
        RESERVED = "reserved"
        LIVE = "live"
        REDIRECTING = "redirecting"

    site = models.ForeignKey(Site, models.PROTECT, related_name="+", db_index=False)
    page = models.ForeignKey(Page, models.PROTECT, related_name="reservations")
    kind = models.CharField(max_length=4, choices=Kind)
    key = models.TextField(help_text="The case-folded path, or the digest of the text.")
    path = models.TextField(blank=True)
    url = models.TextField(blank=True, help_text="What the site called it, before the page moved.")
    spellings = models.JSONField(
        default=dict, help_text="Its earlier paths in another case, each with its `url`."
    )
    status = models.CharField(max_length=12, choices=Status, default=Status.RESERVED)
    promised_to = models.ForeignKey(
        Page,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
        help_text="The page that gets it when this one lets go.",
    )
    released_at = models.DateTimeField(
        null=True, blank=True, help_text="The row stays until those who wanted it are requeued."
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["site", "key"], condition=Q(released_at=None), name="one_holder_per_key"
            )
        ]
        indexes = [
            models.Index(
                fields=["released_at"],
                condition=Q(released_at__isnull=False),
                name="released_reservations",
            )
        ]

    def __str__(self) -> str:
        return self.path or self.key

    @property
    def addresses(self) -> dict[str, str]:
        """Each spelling of the path, with what the site called it if that is known."""
        return {**self.spellings, self.path: self.url} if self.path else {}
