"""Which jobs are in the repair queue, whose they are, and which comes first."""

from django.db.models import Q, QuerySet

from jobs.accounts.models import User
from jobs.models import Job

ORDER = ("-priority", "stuck_at", "id")
UNASSIGNED = Q(claimed_by=None, owner=None)


def in_repair() -> QuerySet[Job]:
    return Job.objects.filter(stuck_at__isnull=False)


def belonging_to(user: User | None) -> Q:
    return Q(claimed_by=user) | Q(claimed_by=None, owner=user)
