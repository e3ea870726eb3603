"""Sends the revision that `preflight` made, under a write intent."""

from dataclasses import dataclass

from django.utils import timezone

from jobs.models import Job, WriteIntent
from jobs.publishing import reservations
from jobs.publishing.writes import Write, is_live
from jobs.sdk import Effect, Holding, Outputs, StepContext, StepError, step


@dataclass
class Prepared:
    write: Write
    earlier: WriteIntent | None
    """An intent that must be settled before this write can have its own."""
    in_doubt: bool
    """Even if this write is refused, we do not know what the site holds."""


def _prepare(context: StepContext, job: Job) -> Prepared | None:
    page, number = job.page, context.fields["_revision"]
    if is_live(page, number):
        return None
    write = Write.of(page, page.revisions.get(number=number), context.site, job)
    if not write.reserved:
        message = "A step after “Assign URL” changed the page's path, title or text."
        raise StepError("misconfigured", message)
    earlier = WriteIntent.objects.filter(page=page).first()
    in_doubt = page.needs_recheck
    if earlier is None:
        intent = write.intend(page)
        if page.live_revision == number:  # It is only in doubt, so ask before sending it again.
            earlier = intent
    return Prepared(write, earlier, in_doubt)


@step(
    "publish",
    reads=["_revision"],
    settings={},
    effects=[Effect.PUBLISH],
    dependency=lambda setup: setup.site.name,
    codes=["cms_conflict", "content_refused", "auth_failed", "disk_full", "outcome_unknown"],
    still_fresh=lambda page, fields: is_live(page, fields["_revision"]),
    prepare=_prepare,
)
def publish(context: StepContext) -> Outputs:
    prepared: Prepared | None = context.prepared
    if prepared is None or (prepared.earlier and _settled_as_live(context, prepared)):
        return {}
    write = prepared.write
    try:
        receipt = write.send(context.host.page, context.host.check_lease)
    except StepError as error:
        error.service_answered = prepared.earlier is not None
        if not (error.uncertain or prepared.in_doubt):
            context.host.on_record(lambda job: write.drop(job.page))
        raise
    context.host.on_record(lambda job: write.confirm(job.page, receipt))
    return {}


def _settled_as_live(context: StepContext, prepared: Prepared) -> bool:
    """Ask the site about the earlier write. Unless that was all it took, intend this one."""
    intent, write = prepared.earlier, prepared.write
    assert intent
    earlier = Write.of(context.host.page, intent.revision, context.site, intent.job)
    holding = earlier.ask(context.host.check_lease)
    if not context.site.idempotent and not context.repeat_allowed:
        _refuse_to_guess(context, intent, holding)

    with context.host.transaction() as job:
        page = job.page
        if holding is None:
            reservations.keep_for_good(page, intent.path)
            earlier.drop(page)
        else:
            earlier.settle(page, holding, job)
        reservations.release(page, keep=write.keys)
        if holding and holding.revision == write.revision.number:
            return True  # Any doubt that was raised meanwhile is for the scheduler to settle.
        prepared.in_doubt = holding is None or page.needs_recheck
        prepared.write = Write.of(page, write.revision, context.site, job)
        prepared.write.intend(page)
    return False


def _refuse_to_guess(context: StepContext, intent: WriteIntent, holding: Holding | None) -> None:
    """On a site that would make a second post of a second request."""
    if holding is None:
        message = f"{context.site.name} did not answer, and cannot say whether it has the page."
        raise StepError("outcome_unknown", message, uncertain=True)
    waited = (timezone.now() - intent.created_at).total_seconds()
    if holding.revision != intent.revision.number and waited < context.site.settle_seconds:
        message = f"{context.site.name} may still be working on the last request."
        raise StepError("timeout", message, retry_after=context.site.settle_seconds - waited)
