"""Row locks, always in one order: the page, its job, then a dependency."""

from jobs.models import Job, Page


def lock_page(page_id: int) -> Page:
    return Page.objects.select_for_update(no_key=True).get(pk=page_id)


def lock_job(job: Job) -> Job:
    """Return a fresh, locked copy of the job, with its page, pipeline and lease."""
    page = lock_page(job.page_id)
    locked = (
        Job.objects.select_for_update(no_key=True, of=("self",))
        .select_related("pipeline", "lease")
        .defer("pipeline__definition")
        .get(pk=job.pk)
    )
    locked.page, page.pipeline = page, locked.pipeline
    return locked
