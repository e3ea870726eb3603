"""Ends a job on a faulty live page by looking at that page again."""

import math
from typing import get_args

from jobs.models import Job
from jobs.monitoring import findings
from jobs.monitoring.host_throttle import HostThrottle
from jobs.monitoring.inspection import Expected, Inspection
from jobs.pipelines.bound import current
from jobs.pipelines.monitor_schema import FindingCode
from jobs.pipelines.schema import RECHECK
from jobs.publishing import schedule
from jobs.sdk import Outputs, StepContext, step


@step(
    RECHECK,
    reads=["_revision", "review_by"],
    settings={},
    codes=get_args(FindingCode),
    time_limit=1800,
    carries_over=False,
)
def recheck(context: StepContext) -> Outputs:
    page, faults = context.host.page, []
    if page.is_live:
        rules = current(page.pipeline).definition.monitor
        expected = Expected.of_page(page, context.fields.get("review_by"))
        found = [p["subject"] for each in page.findings.all() for p in each.problems]
        throttle = HostThrottle(rules.per_minute, math.inf)
        context.progress(note="Opening the live page and its links")
        faults = Inspection(context.site, rules, throttle, ask_again=found).run(expected)

    def record(job: Job) -> None:
        findings.keep(job, faults)
        if page.is_live:
            schedule.note_rechecked(job.page, expected.review_by)

    context.host.on_record(record)
    if live := findings.unquieted(page, faults):
        raise findings.error_of(live, page.url)
    return {}
