from django.db import models

from jobs.models.pipeline import Site


class SitemapChange(models.Model):
    """The record that a shard needs rebuilding.

    One row per change, not a flag per shard: workers never wait for each other, and a rebuild
    deletes only the rows it saw, so a change made meanwhile is not lost.
    """

    site = models.ForeignKey(Site, models.PROTECT, related_name="+", db_index=False)
    shard = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"Shard {self.shard} of site {self.site_id}"
