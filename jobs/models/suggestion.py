from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from jobs.models.job import Job
from jobs.models.pipeline import Pipeline


class Ask(models.TextChoices):
    EXPLAIN = "explain", "Explain the failure"
    FIX = "fix", "Suggest a fix"
    REDRAFT = "redraft", "Redo the draft"
    CLASSIFY = "classify", "Suggest type, risk and priority"
    SUMMARISE = "summarise", "Summarise the references"
    MISSING = "missing", "Point out missing inputs"
    REVIEW_NOTES = "review_notes", "Write review notes"


class ModelSuggestion(models.Model):
    """A person's question to the pipeline's model, and its answer. It changes nothing itself."""

    job = models.ForeignKey(Job, models.PROTECT, related_name="suggestions")
    ask = models.CharField(max_length=20, choices=Ask)
    asked_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False
    )
    asked_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, blank=True)
    answered_at = models.DateTimeField(null=True, blank=True)
    text = models.TextField(blank=True)
    values = models.JSONField(default=dict, help_text="The fields that it would set.")
    terms = models.JSONField(default=dict, help_text="The contract's terms that it would set.")
    error = models.TextField(blank=True)
    usage = models.JSONField(default=dict)
    taken_by = models.CharField(max_length=150, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["job", "ask"], condition=Q(answered_at=None), name="one_question_at_a_time"
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_ask_display()}, for job {self.job_id}"


class TokenUse(models.Model):
    """What a pipeline has used of its model on one day, in UTC, and has set aside for calls."""

    pipeline = models.ForeignKey(Pipeline, models.PROTECT, related_name="+", db_index=False)
    day = models.DateField()
    tokens = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["pipeline", "day"], name="one_use_a_day")]

    def __str__(self) -> str:
        return f"{self.tokens:,} tokens on {self.day}"
