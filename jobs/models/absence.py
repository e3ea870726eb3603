from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from jobs.content.fields import VISIBILITY
from jobs.models.job import Job
from jobs.models.override import Override
from jobs.models.page import LIVE, Page, Visibility


def is_put_away(page: str = "pk") -> Exists:
    """Match the pages that someone has withdrawn, unlisted or redirected."""
    return Exists(_hiding(page))


def reaches_readers(page: str = "pk") -> Q:
    """Match the pages that are live or on their way there, but are neither withdrawn nor led on."""
    is_live = Q(**{"visibility__in" if page == "pk" else f"{page}__visibility__in": LIVE})
    is_off = Exists(_hiding(page).exclude(value=Visibility.UNLISTED))
    return (is_live | Exists(Job.objects.open().filter(page=OuterRef(page)))) & ~is_off


def _hiding(page: str) -> models.QuerySet[Override]:
    hiding = Override.objects.filter(page=OuterRef(page), field__in=[VISIBILITY, "redirect_to"])
    return hiding.exclude(value="")


class AbsenceQuerySet(models.QuerySet["Absence"]):
    def undecided(self) -> Self:
        unlisted_since = Exists(_hiding("page").filter(changed_at__gte=OuterRef("since")))
        waiting = self.filter(returned_at=None, is_kept=False)
        return waiting.filter(reaches_readers("page"), ~unlisted_since)

    def returned(self) -> Self:
        """Those whose row is back, and whose page is still put away."""
        return self.filter(is_put_away("page"), returned_at__isnull=False, is_kept=False)


class Absence(models.Model):
    """A page whose row has left its source, or is marked there as not public."""

    page = models.OneToOneField(Page, models.PROTECT, primary_key=True, related_name="absence")
    mark = models.TextField(blank=True, help_text="What says that it is not public. Empty if gone.")
    source = models.CharField(max_length=200, help_text="The file in which that was first seen.")
    since = models.DateTimeField(default=timezone.now)
    returned_at = models.DateTimeField(null=True, blank=True)
    is_kept = models.BooleanField(default=False, help_text="The page is to stay as it is.")

    objects = AbsenceQuerySet.as_manager()

    def __str__(self) -> str:
        if self.returned_at:
            return "Its row is back in the source."
        if self.mark:
            return f"{self.source} marks it as not public: {self.mark}."
        return f"Its row is not in {self.source}."
