from django.conf import settings
from django.db import models

from jobs.accounts.models import Team
from jobs.models.history import tracked


class Rule(models.Model):
    """A rule on whose a failure is, and who may change what.

    The first that matches a job applies.
    """

    name = models.SlugField(max_length=60, unique=True)
    order = models.PositiveIntegerField(default=100, help_text="Lower numbers are tried first.")
    active = models.BooleanField(default=True)

    # An empty condition matches every job.
    pipeline = models.CharField(max_length=60, blank=True)
    site = models.CharField(max_length=60, blank=True)
    step = models.CharField(max_length=60, blank=True)
    code = models.CharField(max_length=60, blank=True)
    path = models.CharField(max_length=300, blank=True, help_text="A pattern, such as /money/*.")
    risk = models.CharField(max_length=10, blank=True)

    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="rules")
    person = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+"
    )
    exclusive = models.BooleanField(
        default=False, help_text="Other editors may not change the job. Leads and engineers may."
    )
    fields = models.JSONField(
        default=list, blank=True, help_text="The only fields that editors may change, if any."
    )

    history = tracked()

    class Meta:
        ordering = ["order", "name"]

    def __str__(self) -> str:
        return self.name
