"""Row locks, always in one order: the pages by their ids, their jobs, then a dependency."""

from collections.abc import Sequence

from jobs.models import Job, Page


def lock_page(page_id: int) -> Page:
    return Page.objects.select_for_update(no_key=True).get(pk=page_id)


def lock_job(job: Job) -> Job:
    [locked] = lock_jobs([job])
    return locked


def lock_jobs(jobs: Sequence[Job]) -> list[Job]:
    """Return fresh, locked copies of the jobs, each with its page, pipeline and lease."""
    pages = Page.objects.select_for_update(no_key=True).order_by("id")
    by_id = {page.pk: page for page in pages.filter(pk__in=[job.page_id for job in jobs])}
    found = Job.objects.select_for_update(no_key=True, of=("self",))
    found = found.select_related("pipeline", "lease").defer("pipeline__definition")
    locked = {job.pk: job for job in found.filter(pk__in=[job.pk for job in jobs])}
    for job in locked.values():
        job.page = by_id[job.page_id]
        job.page.pipeline = job.pipeline
        job.remember()
    return [locked[job.pk] for job in jobs]


def lock_newest_job(page_id: int) -> Job:
    """Lock a page and return its newest job, which cannot gain a successor meanwhile."""
    return lock_job(lock_page(page_id).jobs.newest())
