"""The two steps of a pipeline that runs elsewhere: ask for a re-run, and await the result."""

from datetime import datetime, timedelta
from typing import NoReturn

from django.utils import timezone

from jobs.connectors.external import ExternalOptions
from jobs.content.fields import RESUME
from jobs.content.reported import HAND_BACK, OUTCOME
from jobs.engine import work
from jobs.models import Job, Page, Rerun
from jobs.planning.plan import Plan
from jobs.sdk import Connector, Effect, Outputs, StepContext, StepError, step
from jobs.sdk.signed import json_of
from jobs.sdk.steps import EVERY_FIELD
from jobs.values import Fields, Value


def _options(site: Connector) -> ExternalOptions:
    if not isinstance(site.options, ExternalOptions):
        raise StepError("misconfigured", f"{site.name} is not an external site.")
    return site.options


def _request(context: StepContext, job: Job) -> Rerun:
    """Put the request on record. When the step is repeated, it is the same request."""
    earlier = job.reruns.filter(run=job.run)
    if rerun := earlier.filter(ended=False).first():
        return rerun
    plan = Plan.load(job)
    assert plan.task
    ticket = f"{job.ticket}.{tries}" if (tries := earlier.count()) else job.ticket
    edits = {name: each.value for name, each in plan.overrides.items()}

    def in_its_names(fields: Fields) -> Fields:
        assert plan.task
        return {own: fields[name] for name, own in plan.task.names.items() if name in fields}

    message: dict[str, Value] = {
        "key": job.page.key,
        "task": plan.task.name,
        "ticket": ticket,
        "scope": job.scope,
    }
    message |= {"fields": in_its_names(context.fields)}
    if plan.chain:
        changed = {n: v for n, v in context.fields.items() if n in edits or v != plan.source.get(n)}
        message |= {"edits": in_its_names(changed), "resume": plan.source.get(RESUME, "")}
    work.mark_sent(job, job.run)
    job.reruns.update(offer_at=None)
    offer_at = None if _options(context.site).url else timezone.now()
    return job.reruns.create(
        run=job.run, ticket=ticket, message=message, edits=edits, offer_at=offer_at
    )


def _is_unanswered(page: Page, fields: Fields) -> bool:
    last = Rerun.objects.filter(job__page=page).defer("message").order_by("id").last()
    return not (last and last.ended)


@step(
    HAND_BACK,
    label="Re-run request",
    consults=[EVERY_FIELD],  # An edit that is only saved must not ask again.
    settings={},
    effects=[Effect.PUBLISH],  # It is what a gate has to stand before.
    dependency=lambda setup: setup.site.name,
    carries_over=False,
    still_fresh=_is_unanswered,
    prepare=_request,
)
def hand_back(context: StepContext) -> Outputs:
    """Send the request to the site's webhook. A site with none collects it."""
    rerun, site, options = context.prepared, context.site, _options(context.site)
    if options.url and not rerun.started_at:
        message_id = f"{context.idempotency_key}-{rerun.ticket}"
        reply = options.send(
            site.name, "job.rerun", rerun.message, message_id, context.correlation_id
        )
        json_of(site.name, reply)
    return {}


def _deadline(plan: Plan) -> datetime:
    hours = _options(plan.pipeline.site).report_within_hours
    return plan.latest[HAND_BACK].started_at + timedelta(hours=hours)


@step(OUTCOME, settings={}, codes=["no_report"], carries_over=False, not_before=_deadline)
def outcome(context: StepContext) -> NoReturn:
    """Fail for want of a report.

    A report moves the job on, so this runs only when none has come.
    """
    hours = _options(context.site).report_within_hours
    raise StepError("no_report", f"{context.site.name} has not reported within {hours:g} hours.")
