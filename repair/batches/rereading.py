"""Gives a page that release 0.1 imported the values that an import of its row would give today."""

from jobs.accounts.actors import Actor
from jobs.engine import work
from jobs.engine.transitions import recorded
from jobs.intake.decoding import decoded_fields
from jobs.models import Action, Job
from jobs.pipelines.bound import current
from jobs.planning.work import as_changes, last_imported


def reread(actor: Actor, job: Job) -> Job:
    """Make the decoded values the work of a locked, open job."""
    page = job.page
    if page.is_decoded or not page.imported:
        return job
    row = last_imported(page)
    if (decoded := decoded_fields(row, current(job.pipeline).definition)) != row:
        taken = work.take_row(page, decoded)
        work.note_source(job, taken, actor)
        reason = "Its row was read again."
        with recorded(job, Action.SOURCE_CHANGED, actor, reason=reason, changes=as_changes(taken)):
            page.is_decoded = True
            page.save(update_fields=["is_decoded"])
    return job
