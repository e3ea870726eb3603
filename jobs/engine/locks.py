"""Row locks, always in one order: the page, its job, then a dependency."""

from django.db.models import QuerySet

from jobs.models import Job, Page
from jobs.models.statements import compiled_once


def lock_page(page_id: int) -> Page:
    [page] = _page(page_id)
    return page


def lock_job(job: Job) -> Job:
    """Return a fresh, locked copy of the job, with its page, pipeline and lease."""
    page, [locked] = lock_page(job.page_id), _job(job.pk)
    locked.page, page.pipeline = page, locked.pipeline
    return locked


def lock_newest_job(page_id: int) -> Job:
    """Lock a page and return its newest job, which cannot gain a successor meanwhile."""
    return lock_job(lock_page(page_id).jobs.newest())


@compiled_once
def _page(page_id: int) -> QuerySet[Page]:
    return Page.objects.select_for_update(no_key=True).filter(pk=page_id)


@compiled_once
def _job(job_id: int) -> QuerySet[Job]:
    jobs = Job.objects.select_for_update(no_key=True, of=("self",)).filter(pk=job_id)
    return jobs.select_related("pipeline", "lease").defer("pipeline__definition")
