"""Edits that were saved, and that nobody has sent on. Only a person's word runs such a job."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from jobs.models import Action, Event, Job
from jobs.models.states import MOVING

RAN = Q(to_state__in=MOVING) | Q(action__in=[Action.RERUN, Action.FAILED])


def _edits() -> QuerySet[Event]:
    since = Event.objects.filter(RAN, job=OuterRef("job"), pk__gt=OuterRef("pk"))
    return Event.objects.filter(~Exists(since), action=Action.EDITED)


def has_none() -> Q:
    """Return the condition for jobs that may run by themselves."""
    return ~Q(Exists(_edits().filter(job=OuterRef("pk"))))


def authors(job: Job) -> list[str]:
    edits = _edits().filter(job=job).order_by("id").values_list("actor", flat=True)
    return list(dict.fromkeys(edits)) if job.is_open and not job.is_moving else []
