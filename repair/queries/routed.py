"""Picks the few jobs that stand for a large selection, where it matters whose they are."""

from django.db.models import Min, QuerySet

from jobs.models import Job

ALIKE = ("pipeline", "step", "code", "team", "routed_to")


def one_of_each_routing(jobs: QuerySet[Job]) -> QuerySet[Job]:
    firsts = jobs.values(*ALIKE).annotate(first=Min("id")).values("first")
    return Job.objects.filter(pk__in=firsts).select_related("page__site", "pipeline")
