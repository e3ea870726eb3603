"""Works out how urgent a job is, and why."""

import math
from collections.abc import Iterator
from datetime import timedelta
from fnmatch import fnmatchcase
from functools import cache

from django.utils import timezone

from jobs.models import Job, Priority
from jobs.models.page import LIVE
from jobs.pipelines.bound import current
from jobs.pipelines.contract_schema import Contract
from jobs.pipelines.schema import PipelineDefinition, PriorityRule
from jobs.planning.contract import contract_of

KINDS = (
    "new_page",
    "refresh",
    "broken_page",
    "indexing_fault",
    "stale_claim",
    "speculative",
    "cosmetic",
)
# For what can change with nobody touching the job: the date, and the rest of its cluster.
LOOK_AGAIN_AFTER = timedelta(hours=1)


@cache
def standard_rules(high_demand: int) -> tuple[PriorityRule, ...]:
    return tuple(_standard_rules(high_demand))


def _standard_rules(high_demand: int) -> Iterator[PriorityRule]:
    rule = PriorityRule.model_construct
    broken = "An important page is broken."
    yield rule(kind="broken_page", min_demand=high_demand, priority="urgent", reason=broken)
    yield rule(live=True, failing=True, min_demand=high_demand, priority="urgent", reason=broken)
    yield rule(
        kind="stale_claim",
        risk="high",
        priority="urgent",
        reason="A high-risk claim is out of date.",
    )
    yield rule(kind="stale_claim", priority="high", reason="A claim is out of date.")
    yield rule(kind="indexing_fault", priority="high", reason="Search engines cannot index it.")
    yield rule(due_within_days=1, priority="high", reason="It is due.")
    yield rule(kind="speculative", priority="low", reason="It is speculative.")
    yield rule(kind="cosmetic", priority="low", reason="It is cosmetic.")
    yield rule(
        live=False, min_demand=high_demand, priority="high", reason="It fills a gap in high demand."
    )
    yield rule(completes_cluster=True, priority="high", reason="It completes its cluster.")


def prioritise(job: Job) -> None:
    """Set the job's priority, its reason and when to look again.

    It is a base from the rules, one level for each escalation, and one for each spell of waiting.
    """
    pipeline, contract, now = current(job.pipeline).definition, contract_of(job), timezone.now()
    base, reason = _base(job, pipeline, contract)
    spell = timedelta(days=pipeline.ageing_days)
    spells = max((now - job.created_at) // spell, 0)
    reasons = [reason]
    if job.escalations:
        reasons.append("It was escalated, because the same problem kept coming back.")
    if spells and base + job.escalations < Priority.URGENT:
        reasons.append(f"It has waited {(now - job.created_at).days} days.")
    job.priority = min(base + job.escalations + spells, Priority.URGENT)
    job.priority_reason = " ".join(filter(None, reasons))
    job.priority_at = job.created_at + spell * (spells + 1)
    if job.cluster or job.due_on:
        job.priority_at = min(job.priority_at, now + LOOK_AGAIN_AFTER)


def _base(job: Job, pipeline: PipelineDefinition, contract: Contract) -> tuple[int, str]:
    if contract.priority:
        return Priority[contract.priority.upper()], "Its assignment says so."
    usual = Priority[pipeline.priority.upper()]
    for rule in pipeline.priority_rules:
        if _matches(rule, job, contract):
            return Priority[rule.priority.upper()], rule.reason
    for rule in standard_rules(pipeline.high_demand):
        level = Priority[rule.priority.upper()]
        # A standard rule that is meant to raise a job never lowers one.
        if (level < Priority.NORMAL or level > usual) and _matches(rule, job, contract):
            return level, rule.reason
    return usual, ""


def _matches(rule: PriorityRule, job: Job, contract: Contract) -> bool:
    days_left = (job.due_on - timezone.now().date()).days if job.due_on else math.inf
    demand = max(contract.demand or 0, job.page.impressions)
    return (
        rule.kind in (None, contract.kind)
        and rule.risk in (None, contract.risk)
        and rule.cluster in (None, contract.cluster)
        and rule.live in (None, job.page.is_live)
        and rule.failing in (None, job.in_repair)
        and (rule.code is None or bool(job.failure and job.failure.code == rule.code))
        and (rule.path is None or fnmatchcase(job.page.path, rule.path))
        and (rule.min_demand is None or demand >= rule.min_demand)
        and (rule.due_within_days is None or days_left <= rule.due_within_days)
        and (rule.completes_cluster is None or rule.completes_cluster == _completes_cluster(job))
    )


def _completes_cluster(job: Job) -> bool:
    """Say whether the page is the last that its cluster needs: every other wanted one is live."""
    if not job.cluster or job.page.is_live or job.pk is None:
        return False
    others = Job.objects.filter(cluster=job.cluster, page__site=job.page.site_id)
    others = others.exclude(page=job.page_id)
    missing = others.open().exclude(page__visibility__in=LIVE)
    return not missing.exists() and others.filter(page__visibility__in=LIVE).exists()
