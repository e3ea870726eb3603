from uuid import uuid4

from django.db import models
from django.db.models import Q
from django.utils import timezone

from jobs.models.pipeline import Pipeline, Site
from jobs.values import Fields, as_text, clean_text

KEY_LENGTH = 500
TITLE_LENGTH = 300


class Visibility(models.TextChoices):
    DRAFT = "draft"
    STAGED = "staged"
    PUBLISHED = "published"
    UNLISTED = "unlisted"
    WITHDRAWN = "withdrawn"


LIVE = (Visibility.PUBLISHED, Visibility.UNLISTED)


class Page(models.Model):
    """The content entity. Its row is the lock for everything about it, its jobs included."""

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    site = models.ForeignKey(Site, models.PROTECT, related_name="pages", db_index=False)
    pipeline = models.ForeignKey(Pipeline, models.PROTECT, related_name="pages")
    key = models.CharField(max_length=KEY_LENGTH)
    title = models.CharField(max_length=TITLE_LENGTH, help_text="A copy for lists.")
    created_at = models.DateTimeField(default=timezone.now)

    source = models.JSONField(help_text="The fields as last imported, packed.")
    source_digest = models.CharField(max_length=64)
    origin = models.TextField(blank=True, help_text="The file and line they came from.")
    terms = models.JSONField(default=dict, help_text="The contract terms among those fields.")
    edited_sensitively = models.BooleanField(
        default=False, help_text="A person has changed a field that needs a second person's yes."
    )

    last_revision = models.PositiveIntegerField(default=0)
    needs_recheck = models.BooleanField(
        default=False, help_text="The site may not hold what the fields below say."
    )

    # These change only once the site has confirmed a write.
    visibility = models.CharField(max_length=20, choices=Visibility, default=Visibility.DRAFT)
    live_revision = models.PositiveIntegerField(null=True, blank=True)
    path = models.TextField(blank=True)
    url = models.TextField("URL", blank=True)
    remote_id = models.TextField("id in the CMS", blank=True)
    modified_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["site", "key"], name="one_page_per_key"),
            models.CheckConstraint(
                name="a_live_page_has_a_revision_and_a_url",
                condition=~Q(visibility__in=LIVE) | (Q(live_revision__isnull=False) & ~Q(url="")),
            ),
        ]
        indexes = [
            models.Index(fields=["id"], condition=Q(needs_recheck=True), name="pages_to_recheck")
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def is_live(self) -> bool:
        return self.visibility in LIVE

    def title_from(self, fields: Fields) -> str:
        names = (" ".join(as_text(fields.get(name)).split()) for name in ("title", "name"))
        return clean_text(next(filter(None, names), self.key), TITLE_LENGTH)
