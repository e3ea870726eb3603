from django.db import models

from jobs.models.pipeline import Pipeline


class Grain(models.IntegerChoices):
    """The length of a tally, in minutes. Every time zone's hours and days begin on a quarter."""

    EVER = 0
    MINUTE = 1
    QUARTER = 15
    DAY = 24 * 60  # In UTC.


class AttemptTally(models.Model):
    """How many attempts of one kind ended in one stretch of time. Derived from them."""

    grain = models.PositiveSmallIntegerField(choices=Grain)
    at = models.DateTimeField()
    pipeline = models.ForeignKey(Pipeline, models.PROTECT, related_name="+", db_index=False)
    version = models.PositiveIntegerField(help_text="Its number.")
    source = models.CharField(max_length=200, blank=True)
    step = models.CharField(max_length=60)
    dependency = models.CharField(max_length=60, blank=True)
    code = models.CharField(max_length=60, blank=True, help_text="Empty for those that passed.")
    field = models.CharField(max_length=100, blank=True)
    failure_class = models.CharField("class", max_length=20, blank=True)
    rerun = models.BooleanField(help_text="Not in the job's first run.")
    repeat = models.BooleanField(help_text="The job's failure before had the same cause.")
    count = models.PositiveBigIntegerField()

    class Meta:
        verbose_name_plural = "attempt tallies"
        indexes = [models.Index(fields=["grain", "at"], name="tallies_by_time")]

    def __str__(self) -> str:
        return f"{self.count:,} of {self.step} at {self.at}"


class Bookmark(models.Model):
    """How far a pass has read a table that only grows. Its row is that pass's lock."""

    name = models.CharField(primary_key=True, max_length=40)
    position = models.BigIntegerField(default=0)
    open_ids = models.JSONField(
        default=list, help_text="Rows up to there that were not finished yet."
    )
    horizon = models.BigIntegerField(default=0, help_text="The last id when a gap was noticed.")
    horizon_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.name} up to {self.position}"
