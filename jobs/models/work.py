from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from jobs.models.job import Job
from jobs.models.page import Page
from jobs.values import Fields, Value


class WorkQuerySet(models.QuerySet["Work"]):
    def pending(self) -> Self:
        return self.filter(state=Work.State.PENDING).order_by("id")

    def set_aside(self) -> Self:
        return self.filter(state=Work.State.SET_ASIDE).order_by("id")


class Work(models.Model):
    """One change that a job has made to its page, for as long as it has not been accepted.

    `before` and `after` are null where there was no value. Otherwise they hold it as `value`, and
    for an override the rest of its row too.
    """

    class Layer(models.TextChoices):
        SOURCE = "source"
        OVERRIDE = "override"
        DRAFT = "draft"  # What a model wrote.
        CONTRACT = "contract"

    class State(models.TextChoices):
        PENDING = "pending"
        SET_ASIDE = "set_aside"
        PICKED_UP = "picked_up"
        OUTDATED = "outdated"  # The source has changed that field again.

    page = models.ForeignKey(Page, models.PROTECT, related_name="work")
    job = models.ForeignKey(Job, models.PROTECT, related_name="work")
    layer = models.CharField(max_length=10, choices=Layer)
    field = models.CharField(max_length=100)
    before = models.JSONField(null=True, blank=True)
    after = models.JSONField(null=True, blank=True)
    author = models.CharField(max_length=150)
    at = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    sent_in = models.JSONField(default=list, help_text="The revisions that have carried it.")

    objects = WorkQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "work"
        constraints = [
            models.CheckConstraint(
                name="work_has_a_value_before_or_after",
                condition=Q(before__isnull=False) | Q(after__isnull=False),
            )
        ]

    def __str__(self) -> str:
        return f"{self.field} in job {self.job_id}"

    @property
    def old(self) -> Value:
        return _value(self.before, self.after)

    @property
    def new(self) -> Value:
        return _value(self.after, self.before)


def _value(side: Fields | None, other: Fields | None) -> Value:
    """Return one side of a change. With no override, that is the value beneath the other."""
    if side or not other:
        return side and side["value"]
    return other.get("replaced") if other.get("theirs") is None else other["theirs"]
