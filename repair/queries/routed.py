"""Finds out whose a great many jobs are, from the few that stand for the rest."""

from collections import Counter
from collections.abc import Sequence
from copy import copy

from django.db.models import Count, Min, QuerySet

from jobs.models import Job, Rule
from jobs.policy.routing import rule_for

ALIKE = ("pipeline", "step", "code", "team", "routed_to")
MOST_ONE_BY_ONE = 1000


def one_of_each_routing(jobs: QuerySet[Job]) -> QuerySet[Job]:
    firsts = jobs.values(*ALIKE).annotate(first=Min("id")).values("first")
    return Job.objects.filter(pk__in=firsts).select_related("page__site", "pipeline")


def jobs_taken(rules: Sequence[Rule]) -> tuple[Counter[str], int]:
    """Count the jobs in repair that each rule would take, by its name, and those not looked at.

    Only a rule on the path or the risk can part jobs that stopped alike, and has them read singly.
    """
    rules = sorted((rule for rule in rules if rule.active), key=lambda r: (r.order, r.name))
    loosened = {rule.name: _on_any_page(rule) for rule in rules}
    stuck = Job.objects.in_repair().select_related("page__site", "pipeline", "failure")
    taken, spare, unread = Counter[str](), MOST_ONE_BY_ONE, 0
    groups = stuck.values("pipeline", "step", "code").annotate(first=Min("id"), jobs=Count("*"))
    for group in list(groups) if rules else ():
        first, size = stuck.filter(pk=group.pop("first")).first(), group.pop("jobs")
        if not (first and (likely := rule_for(first, [first.failure], [*loosened.values()]))):
            continue
        if not any(rule.path or rule.risk for rule in rules if rule.name == likely.name):
            taken[likely.name] += size
            continue
        jobs = list(stuck.filter(**group).order_by("id")[:spare])
        taken.update(rule.name for job in jobs if (rule := rule_for(job, [job.failure], rules)))
        spare, unread = spare - len(jobs), unread + max(size - len(jobs), 0)
    return taken, unread


def _on_any_page(rule: Rule) -> Rule:
    loosened = copy(rule)
    loosened.path = loosened.risk = ""
    return loosened
