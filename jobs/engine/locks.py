"""Row locks, always in one order: the pages by their ids, their jobs, then a dependency."""

from collections.abc import Collection, Mapping

from jobs.models import Job, Page


def lock_page(page_id: int) -> Page:
    return Page.objects.select_for_update(no_key=True).get(pk=page_id)


def lock_pages(page_ids: Collection[int]) -> dict[int, Page]:
    pages = Page.objects.select_for_update(no_key=True).order_by("id")
    return {page.pk: page for page in pages.filter(pk__in=page_ids)}


def lock_job(job: Job) -> Job:
    [locked] = lock_jobs({job.pk: job.page_id})
    return locked


def lock_jobs(page_ids: Mapping[int, int], *related: str) -> list[Job]:
    """Return fresh, locked jobs with their pages and pipelines, given each one's id and page."""
    pages = lock_pages(list(page_ids.values()))
    found = Job.objects.select_for_update(no_key=True, of=("self",))
    found = found.select_related("pipeline", *related).defer("pipeline__definition")
    locked = {job.pk: job for job in found.filter(pk__in=page_ids)}
    for job in locked.values():
        job.page = pages[job.page_id]
        job.page.pipeline = job.pipeline
        job.remember()
    return [locked[pk] for pk in page_ids]


def lock_newest_job(page_id: int) -> Job:
    """Lock a page and return its newest job, which cannot gain a successor meanwhile."""
    return lock_job(lock_page(page_id).jobs.newest())
