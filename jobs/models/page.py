from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from itertools import count
from typing import Any
from uuid import uuid4

from django.db import models
from django.db.models import Max, Q
from django.urls import reverse
from django.utils import timezone

from jobs.content.fields import TASK
from jobs.models.pipeline import Pipeline, Site
from jobs.values import Fields, as_text, clean_text

KEY_LENGTH = 500
TITLE_LENGTH = 300
REVISION_EPOCH = datetime(2026, 1, 1, tzinfo=UTC)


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
    place = models.PositiveIntegerField(help_text="Decides its sitemap and its page of the index.")
    title = models.CharField(max_length=TITLE_LENGTH, help_text="A copy for lists.")
    created_at = models.DateTimeField(default=timezone.now)

    source = models.JSONField(help_text="The imported fields that are not set aside, packed.")
    source_digest = models.CharField(max_length=64)
    imported_digest = models.CharField(
        max_length=64,
        blank=True,
        db_default="",
        default="",
        help_text="Of the row as last imported, if some of that is set aside.",
    )
    has_work = models.BooleanField(
        default=False, db_default=False, help_text="It may have work that a write would accept."
    )
    is_decoded = models.BooleanField(
        null=True, blank=True, help_text="Null if its source is as release 0.1 imported it."
    )
    origin = models.TextField(blank=True, help_text="The file and line they came from.")
    imported = models.BooleanField(default=True, help_text="Not proposed, adopted or reported.")
    is_pulled = models.BooleanField(
        default=False, db_default=False, help_text="A pull of its pipeline has had its row."
    )
    terms = models.JSONField(default=dict, help_text="The contract terms among those fields.")
    edited_sensitively = models.BooleanField(
        default=False, help_text="A person has changed a field that needs a second person's yes."
    )

    took_model_text = models.BooleanField(
        default=False, help_text="A person has applied a model's text, so it needs an approval."
    )

    last_revision = models.PositiveIntegerField(default=0)
    restored_at = models.DateTimeField(
        null=True, blank=True, help_text="From a backup, so what was done after that is unknown."
    )
    needs_recheck = models.BooleanField(
        default=False, help_text="The site may not hold what the fields below say."
    )
    changed_there = models.BooleanField(
        default=False, help_text="The site holds someone else's version of it."
    )
    shown_wrongly = models.BooleanField(
        default=False, help_text="A recheck found that its next job must send it again."
    )
    check_at = models.DateTimeField(null=True, blank=True, help_text="When to recheck it live.")
    checked_at = models.DateTimeField(null=True, blank=True)
    check_error = models.TextField(blank=True)
    impressions = models.PositiveBigIntegerField(default=0, help_text="As last measured.")
    consent = models.JSONField(
        default=dict, help_text="The post that one job may overwrite: `job`, `id`, `stamp`, `path`."
    )
    hide_at = models.DateTimeField(
        null=True, blank=True, help_text="When to next try to unlist or withdraw it."
    )
    expires_at = models.DateTimeField(null=True, blank=True, help_text="As its source says.")
    hide_error = models.TextField(blank=True)
    link_group = models.CharField(
        max_length=32, blank=True, help_text="The same for pages that are related."
    )

    # These change only once the site has confirmed a write.
    visibility = models.CharField(max_length=20, choices=Visibility, default=Visibility.DRAFT)
    live_revision = models.PositiveIntegerField(null=True, blank=True)
    path = models.TextField(blank=True)
    url = models.TextField("URL", blank=True)
    remote_id = models.TextField("id in the CMS", blank=True)
    remote_stamp = models.TextField(blank=True)
    live_title = models.TextField(blank=True)
    canonical = models.TextField(null=True, blank=True, help_text="If it is another page.")  # noqa: DJ001
    redirect_to = models.TextField(
        blank=True, help_text="Where it leads, if it is only a redirect."
    )
    modified_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["site", "key"], name="one_page_per_key"),
            models.UniqueConstraint(fields=["site", "place"], name="one_page_per_place"),
            models.CheckConstraint(
                name="a_live_page_has_a_revision_and_a_url",
                condition=~Q(visibility__in=LIVE) | (Q(live_revision__isnull=False) & ~Q(url="")),
            ),
        ]
        indexes = [
            models.Index(fields=["id"], condition=Q(needs_recheck=True), name="pages_to_recheck"),
            models.Index(
                fields=["site", "visibility"],
                condition=Q(check_error__gt=""),
                name="pages_unchecked",
            ),
            models.Index(fields=["site", "visibility"], name="pages_by_visibility"),
            models.Index(
                fields=["visibility"], condition=Q(redirect_to__gt=""), name="pages_that_redirect"
            ),
            models.Index(fields=["url"], name="pages_by_url"),
            models.Index(fields=["remote_id"], name="pages_by_remote_id"),
            models.Index(fields=["link_group", "id"], name="pages_by_link_group"),
            *(
                models.Index(
                    fields=[name], condition=Q(**{f"{name}__isnull": False}), name=f"pages_{name}"
                )
                for name in ("hide_at", "canonical", "check_at", "expires_at")
            ),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("page", args=[self.pk])

    @classmethod
    def places(cls, site_id: int) -> Iterator[int]:
        """Lock the site, and return the places that are free for new pages."""
        Site.objects.select_for_update(no_key=True).only("id").get(pk=site_id)
        last = cls.objects.filter(site=site_id).aggregate(last=Max("place"))["last"]
        return count(0 if last is None else last + 1)

    @cached_property
    def known_revisions(self) -> dict[int, Any]:
        """Those at hand, by their numbers. None ever changes, so none is read twice."""
        return {}

    @property
    def is_live(self) -> bool:
        return self.visibility in LIVE

    @property
    def is_still_shown(self) -> bool:
        """It is withdrawn by our records, but readers were last found to get it."""
        return self.visibility == Visibility.WITHDRAWN and self.shown_wrongly

    @property
    def is_in_doubt(self) -> bool:
        """Whether the site might not show the live revision."""
        return self.needs_recheck or self.changed_there or self.shown_wrongly

    @property
    def differs_from_backup(self) -> bool:
        """A restore found another version on a site that would not refuse to be written over."""
        return self.changed_there and not self.remote_stamp and self.restored_at is not None

    @property
    def revision_floor(self) -> int:
        """The highest number that may have been sent in work that a restore has lost.

        It comes from the clock, so that it also clears those of an earlier restore of the same
        backup.
        """
        return int((self.restored_at - REVISION_EPOCH).total_seconds()) if self.restored_at else 0

    def may_send(self, revision: int) -> bool:
        """Say whether a revision may be sent.

        A site would ignore a number below one that it has seen.
        """
        is_unspent = revision > self.revision_floor or revision == self.live_revision
        return revision >= self.last_revision and is_unspent

    def may_overwrite(self, job_id: int, path: str) -> bool:
        """Say whether a person has consented to overwriting the post.

        A consent holds in the job that it was given in, and for another's post at its path.
        """
        return self.consent.get("job") == job_id and self.consent["path"] in ("", path.casefold())

    def title_from(self, fields: Fields) -> str:
        chosen = (fields.get(TASK, {}).get("chain") or {}).get("title")
        given = (chosen, fields.get("title"), fields.get("name"))
        names = (" ".join(as_text(each).split()) for each in given)
        return clean_text(next(filter(None, names), self.key), TITLE_LENGTH)
