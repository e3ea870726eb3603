from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import Q

from jobs.accounts.models import User


class SavedViewQuerySet(models.QuerySet["SavedView"]):
    def shown_to(self, user: User | None) -> Self:
        return self.filter(Q(owner=user) | Q(shared=True))


class SavedView(models.Model):
    """A list's address, with its search and filters, under a name."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    name = models.CharField(max_length=80)
    address = models.CharField(max_length=3000)
    shared = models.BooleanField(default=False, help_text="Everyone sees it.")

    objects = SavedViewQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="one_view_per_name")]

    def __str__(self) -> str:
        return self.name
