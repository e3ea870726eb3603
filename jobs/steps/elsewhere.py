"""The two steps of a pipeline that runs elsewhere: send the fields back, and await the result."""

from datetime import datetime, timedelta
from typing import NoReturn

from jobs.connectors.external import ExternalOptions
from jobs.content.fields import TASK
from jobs.engine import work
from jobs.models import Job
from jobs.planning.plan import Plan
from jobs.sdk import Connector, Effect, Outputs, StepContext, StepError, step
from jobs.sdk.signed import json_of
from jobs.sdk.steps import EVERY_FIELD


def _options(site: Connector) -> ExternalOptions:
    if not isinstance(site.options, ExternalOptions):
        raise StepError("misconfigured", f"{site.name} is not an external site.")
    return site.options


def _ticket(context: StepContext, job: Job) -> tuple[str, str]:
    work.mark_sent(job, job.run)
    return job.ticket, job.scope


@step(
    "hand_back",
    label="Send back",
    reads=[EVERY_FIELD, TASK],
    settings={},
    effects=[Effect.PUBLISH],  # It is what a gate has to stand before.
    dependency=lambda setup: setup.site.name,
    carries_over=False,
    prepare=_ticket,
)
def hand_back(context: StepContext) -> Outputs:
    (ticket, scope), task, site = context.prepared, context.fields[TASK], context.site
    fields = {
        own: context.fields[name] for name, own in task["names"].items() if name in context.fields
    }
    data = {"key": context.page_key, "task": task["name"], "ticket": ticket, "scope": scope}
    message_id = f"{context.idempotency_key}-{ticket}"
    reply = _options(site).send(
        site.name, "job.rerun", data | {"fields": fields}, message_id, context.correlation_id
    )
    json_of(site.name, reply)
    return {}


def _deadline(plan: Plan) -> datetime:
    hours = _options(plan.pipeline.site).report_within_hours
    return plan.latest["hand_back"].started_at + timedelta(hours=hours)


@step("outcome", settings={}, codes=["no_report"], carries_over=False, not_before=_deadline)
def outcome(context: StepContext) -> NoReturn:
    """Fail for want of a report.

    A report moves the job on, so this runs only when none has come.
    """
    hours = _options(context.site).report_within_hours
    raise StepError("no_report", f"{context.site.name} has not reported within {hours:g} hours.")
