from uuid import uuid4

from django.db import models

from jobs.models.job import Job
from jobs.models.page import Page


class Lease(models.Model):
    """A worker's right to run a job. Only its worker or a rescue deletes it.

    It outlasts a pause or an abandonment until the step under way has ended. There is one per
    page, so a page's next job waits for the last step of the one before.
    """

    token = models.UUIDField(primary_key=True, default=uuid4)
    page = models.OneToOneField(Page, models.PROTECT, related_name="lease")
    job = models.OneToOneField(Job, models.PROTECT, related_name="lease")
    worker = models.CharField(max_length=200)
    expires_at = models.DateTimeField(help_text="By the database's clock.")
    is_shared = models.BooleanField(
        default=False, db_default=False, help_text="Its worker took other jobs with this one."
    )
    dependency = models.CharField(max_length=60, blank=True, help_text="What it is calling now.")
    progress = models.FloatField(null=True, blank=True, help_text="Of the step, from 0 to 1.")
    progress_note = models.CharField(max_length=200, blank=True)

    def __str__(self) -> str:
        return f"{self.worker} on job {self.job_id}"
