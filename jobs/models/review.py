from django.conf import settings
from django.db import models
from django.utils import timezone

from jobs.models.event import Action
from jobs.models.job import Job
from jobs.models.page import Page


class Decision(models.TextChoices):
    APPROVE = "approve", "approved"
    CHANGES = "changes", "asked for changes"
    REJECT = "reject", "rejected"


class Review(models.Model):
    """A person's decision at a gate, on exact content. The database refuses to change it."""

    page = models.ForeignKey(Page, models.PROTECT, related_name="reviews")
    job = models.ForeignKey(Job, models.PROTECT, related_name="reviews")
    gate = models.CharField(max_length=40)
    decision = models.CharField(max_length=10, choices=Decision)
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    at = models.DateTimeField(default=timezone.now, db_index=True)
    seconds_waited = models.FloatField(help_text="Since the job reached this gate.")
    hasty = models.BooleanField(help_text="An approval that came too soon to have been read.")
    note = models.TextField(blank=True)
    content = models.JSONField(help_text="What was decided on, packed.")
    fingerprint = models.CharField(max_length=70)
    checklist = models.JSONField(default=list, help_text="Each item, and whether it was ticked.")
    suggestion = models.JSONField(null=True, blank=True, help_text="A field, passage and wording.")
    own_work = models.BooleanField(
        default=False, help_text="The reviewer wrote some of it, as a team of one may."
    )
    partial = models.BooleanField(
        default=False, help_text="An approval of other people's changes only. It passes no gate."
    )
    sample = models.JSONField(
        null=True, blank=True, help_text="If by sample: the batch, its size and the jobs read."
    )

    def __str__(self) -> str:
        return f"{self.reviewer} {self.outcome} at {self.gate}"

    @property
    def passes(self) -> bool:
        return self.decision == Decision.APPROVE and not self.partial

    @property
    def outcome(self) -> str:
        """The decision, in words that follow the reviewer's name."""
        if self.sample:
            return "approved it by sample"
        return Action.APPROVED_IN_PART.label if self.partial else self.get_decision_display()
