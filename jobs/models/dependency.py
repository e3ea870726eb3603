from django.db import models


class Dependency(models.Model):
    """A site or service that steps call: its limits and its health, shared by all workers."""

    name = models.CharField(max_length=60, unique=True)

    concurrency = models.PositiveIntegerField(
        null=True, blank=True, help_text="The most steps that may call it at once."
    )
    per_minute = models.PositiveIntegerField(
        null=True, blank=True, help_text="The most steps that may start calling it in a minute."
    )
    hold_after = models.PositiveIntegerField(
        default=5, help_text="Hold it once this many jobs have failed with no success between."
    )
    probe_seconds = models.FloatField(
        default=15, help_text="The first wait between probes. It doubles, up to 16 times this."
    )

    next_call_at = models.DateTimeField(null=True, blank=True)
    failing_jobs = models.JSONField(default=list, blank=True)
    held_at = models.DateTimeField(null=True, blank=True)
    hold_reason = models.TextField(blank=True)
    probe_at = models.DateTimeField(
        null=True,
        blank=True,
        help_text="Empty on a hold that a person made: it never lifts itself.",
    )
    failed_probes = models.PositiveIntegerField(default=0)

    class Meta:
        verbose_name_plural = "dependencies"

    def __str__(self) -> str:
        return self.name

    @property
    def held_by_hand(self) -> bool:
        return self.held_at is not None and self.probe_at is None
