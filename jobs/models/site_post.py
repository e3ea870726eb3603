from django.conf import settings
from django.db import models
from django.db.models import Q

from jobs.models.pipeline import Pipeline, Site


class SiteStatus(models.Model):
    """What the scheduler keeps up about a site. Apart from `Site`, whose row is a busy lock."""

    site = models.OneToOneField(Site, models.PROTECT, primary_key=True, related_name="status")
    sitemap_error = models.TextField(blank=True)
    profile = models.JSONField(default=dict, blank=True, help_text="What its connector has learnt.")

    # Deploys are numbered, so that no clock decides whether one began after a write.
    deploys_begun = models.BigIntegerField(default=0)
    deploy_wanted = models.BigIntegerField(default=0)
    deployed = models.BigIntegerField(default=0, help_text="The last that succeeded.")
    deployed_at = models.DateTimeField(null=True, blank=True)
    deploying_until = models.DateTimeField(null=True, blank=True)
    deploy_error = models.TextField(blank=True)

    inventory_due_at = models.DateTimeField(null=True, blank=True)
    inventory_round = models.PositiveIntegerField(default=1)
    inventory_cursor = models.TextField(blank=True)
    inventory_read_at = models.DateTimeField(null=True, blank=True)
    inventory_error = models.TextField(blank=True)
    compare_from = models.BigIntegerField(
        null=True, blank=True, help_text="After a restore: the next page to compare with the site."
    )
    compare_at = models.DateTimeField(null=True, blank=True)
    compare_rebuilds = models.BooleanField(
        null=True, blank=True, help_text="Its folder held no page when the comparison began."
    )
    recheck_asked_at = models.DateTimeField(null=True, blank=True)
    rest_until = models.DateTimeField(
        null=True, blank=True, help_text="It failed a recheck's visit."
    )

    class Meta:
        verbose_name_plural = "site statuses"

    def __str__(self) -> str:
        return f"Status of site {self.site_id}"

    @classmethod
    def want_deploy(cls, site_id: int) -> int:
        """Ask for a deploy that has not begun yet, and return its number."""
        row = cls.objects.filter(site=site_id)
        number: int = row.values_list("deploys_begun", flat=True).get() + 1
        row.filter(deploy_wanted__lt=number).update(deploy_wanted=number)
        return number


class SitePost(models.Model):
    """Something that a site holds and no page of ours accounts for. Read, and never written."""

    site = models.ForeignKey(Site, models.PROTECT, related_name="posts", db_index=False)
    remote_id = models.TextField("id in the CMS")
    title = models.TextField()
    path_key = models.TextField()
    url = models.TextField("URL")
    public = models.BooleanField()
    post = models.JSONField(help_text="All that was read. Packed.")
    seen_in_round = models.PositiveIntegerField()

    adopt_into = models.ForeignKey(
        Pipeline, models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    adopt_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
    )
    adopt_reason = models.TextField(blank=True)
    adopt_error = models.TextField(blank=True)
    check_at = models.DateTimeField(null=True, blank=True)
    check_error = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["site", "remote_id"], name="one_row_per_post")
        ]
        indexes = [
            models.Index(fields=["site", "path_key"], name="posts_by_path"),
            models.Index(fields=["check_at"], name="posts_by_check_at"),
            models.Index(fields=["url"], name="posts_by_url"),
            models.Index(
                fields=["id"], condition=Q(adopt_into__isnull=False), name="posts_to_adopt"
            ),
        ]

    def __str__(self) -> str:
        return self.title
