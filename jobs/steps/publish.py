"""Sends the revision that `preflight` made, under a write intent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.utils import timezone

from jobs.engine import work
from jobs.models import Job, Page, WriteIntent
from jobs.pipelines.bound import current
from jobs.publishing import canonicals, deploys, reservations, revisions, targets
from jobs.publishing.writes import Write, is_behind, is_written
from jobs.sdk import Effect, Holding, Outputs, Problem, Receipt, StepContext, StepError, step


@dataclass
class Prepared:
    write: Write
    earlier: WriteIntent | None
    """An intent that must be settled before this write can have its own."""
    in_doubt: bool
    """Even if this write is refused, we do not know what the site holds."""


def _prepare(context: StepContext, job: Job) -> Prepared | None:
    page, number = job.page, context.fields["_revision"]
    if _is_sent(page, number) and not _lacks_a_field(job):
        return None
    write = Write.of(page, revisions.numbered(page, number), context.site, job)
    _check_still_true(page, write)
    if not write.reserved:
        message = "A step after “Assign URL” changed the page's path, title or text."
        raise StepError("misconfigured", message)
    if not write.document.content.withdrawn:
        work.mark_sent(job, number)
    earlier = revisions.intent_of(page)
    in_doubt = page.needs_recheck
    if earlier is None:
        intent = write.intend(page)
        if page.live_revision == number:  # It is only in doubt, so ask before sending it again.
            earlier = intent
    return Prepared(write, earlier, in_doubt)


def _is_sent(page: Page, number: int) -> bool:
    return is_written(page, number) and not is_behind(page)


def _lacks_a_field(job: Job) -> bool:
    """Say whether the site took the job's last write only in part, and so is worth asking."""
    last = job.attempts.filter(step="publish").exclude(finished_at=None).order_by("id").last()
    return last is not None and job.failures.filter(attempt=last, code="field_dropped").exists()


def _check_still_true(page: Page, write: Write) -> None:
    """Fail if the revision may no longer be sent.

    The retry plans the job again, and runs the steps that have gone stale.
    """
    content = write.document.content
    if not page.may_send(write.revision.number):
        raise StepError("revision_outdated", "The page was hidden or restored after its checks.")
    if (
        content.links
        and not content.withdrawn
        and {*content.links} != {*targets.at_urls(content.links)}
    ):
        raise StepError("revision_outdated", "A page that it links to is no longer live.")
    canonicals.check(page, content)


@step(
    "publish",
    reads=["_revision"],
    settings={},
    effects=[Effect.PUBLISH],
    dependency=lambda setup: setup.site.name,
    codes=[
        *("cms_conflict", "content_refused", "cannot_unlist", "auth_failed"),
        *("disk_full", "outcome_unknown", "revision_outdated", "field_dropped"),
    ],
    still_fresh=lambda page, fields: _is_sent(page, fields["_revision"]),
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
        error.problems = _in_our_names(context, error.problems)
        failed, in_doubt = error, prepared.in_doubt
        context.host.on_record(lambda job: write.fail(job.page, failed, in_doubt=in_doubt))
        raise
    context.host.on_record(lambda job: write.arrive(job.page, receipt))
    _report(context, receipt)
    return {}


def _report(context: StepContext, receipt: Receipt) -> None:
    context.warnings.extend(receipt.warnings)
    if receipt.problems:
        said = [replace(p, message=f"{p.message} The rest is live.") for p in receipt.problems]
        raise StepError.of(_in_our_names(context, said))


def _in_our_names(context: StepContext, problems: Sequence[Problem]) -> list[Problem]:
    """Put a problem with a field of the site beside the field of ours that fills it."""
    ours = current(context.host.page.pipeline).definition.site_fields
    return [replace(each, field=ours.get(each.field, each.field)) for each in problems]


def _settled_as_live(context: StepContext, prepared: Prepared) -> bool:
    """Ask the site about the earlier write. Unless that was all it took, intend this one."""
    intent, write = prepared.earlier, prepared.write
    assert intent
    earlier = Write.of(context.host.page, intent.revision, context.site, intent.job)
    if context.site.deploy and intent.revision != write.revision:
        deploys.take_back(context.host.page, earlier, context.host.check_lease)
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
        reservations.release(page, keep=write.request.keys)
        if not (holding and holding.revision == write.revision.number):
            prepared.in_doubt = holding is None or page.needs_recheck
            prepared.write = Write.of(page, write.revision, context.site, job)
            prepared.write.intend(page)
            return False
    _report(context, holding.receipt)
    return True  # Any doubt that was raised meanwhile is for the scheduler to settle.


def _refuse_to_guess(context: StepContext, intent: WriteIntent, holding: Holding | None) -> None:
    """Fail while the earlier write's outcome is in doubt.

    It is for a site that would make a second post of a second request.
    """
    if holding is None:
        message = f"{context.site.name} did not answer, and cannot say whether it has the page."
        raise StepError("outcome_unknown", message, uncertain=True)
    waited = (timezone.now() - intent.sent_at).total_seconds()
    if holding.revision != intent.revision.number and waited < context.site.settle_seconds:
        message = f"{context.site.name} may still be working on the last request."
        raise StepError(
            "not_visible_yet", message, retry_after=context.site.settle_seconds - waited
        )
