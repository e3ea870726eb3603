from django.db import models
from django.db.models import Q
from django.template.defaultfilters import pluralize

from jobs.models.attempt import Attempt
from jobs.models.job import Job
from jobs.sdk.codes import FailureCode, look_up
from jobs.values import Fields


class Failure(models.Model):
    """Why an attempt failed. Never changed: a repeat is a new row with a higher count."""

    attempt = models.OneToOneField(Attempt, models.PROTECT, related_name="failure")
    job = models.ForeignKey(Job, models.PROTECT, related_name="failures")
    run = models.PositiveIntegerField()
    step = models.CharField(max_length=60)
    code = models.CharField(max_length=60)
    field = models.CharField(max_length=100, blank=True, help_text="The first field at fault.")
    message = models.TextField()
    problems = models.JSONField(help_text="Everything that was wrong.")

    type = models.CharField(max_length=20)
    failure_class = models.CharField("class", max_length=20)
    retryable = models.BooleanField()
    uncertain = models.BooleanField(help_text="The step's outside effect may have happened.")
    spent_retry = models.BooleanField(help_text="False while its dependency was on hold.")

    first_at = models.DateTimeField()
    last_at = models.DateTimeField()
    attempts = models.PositiveIntegerField(help_text="How many in a row failed for this cause.")

    dependency = models.CharField(max_length=60, blank=True)
    endpoint = models.TextField(blank=True)
    reservation_id = models.BigIntegerField(
        null=True, blank=True, help_text="The reservation that stood in its way."
    )
    awaited_path = models.TextField(  # noqa: DJ001  (keeps its index small)
        null=True, blank=True, help_text="Case-folded. A page that goes live there requeues it."
    )
    attachments = models.JSONField(
        default=dict, help_text="The traceback, or the post that was in the way. Packed."
    )

    class Meta:
        indexes = [
            models.Index(
                fields=["reservation_id"],
                condition=Q(reservation_id__isnull=False),
                name="failures_by_reservation",
            ),
            models.Index(
                fields=["awaited_path"],
                condition=Q(awaited_path__isnull=False),
                name="failures_by_awaited_path",
            ),
            models.Index(
                fields=["last_at", "job", "step", "code", "failure_class", "dependency"],
                name="failures_by_time",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.code} at {self.step}"

    @property
    def cause(self) -> tuple[str, str, str]:
        return self.step, self.code, self.field

    @property
    def summary(self) -> str:
        more = len(self.problems) - 1
        return f"{self.message} ({more} more problem{pluralize(more)})" if more else self.message

    @property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(p["field"] for p in self.problems if p["field"]))

    @property
    def mendable_problems(self) -> list[Fields]:
        """A broken template names its field, but no value for that field would mend it."""
        return [problem for problem in self.problems if problem["code"] != "template_error"]

    @property
    def mendable_fields(self) -> list[str]:
        return [] if self.code == "template_error" else self.fields

    @property
    def entry(self) -> FailureCode:
        return look_up(self.code)
