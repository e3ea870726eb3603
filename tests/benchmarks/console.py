"""The screens at 100,000 jobs and at a million, and against Django's own list of the table."""

from jobs.models import Job
from repair.queries import queue
from repair.queries.paging import slice_of
from tests.benchmarks.measuring import note, p95_of, sign_in
from tests.benchmarks.seeding import run_the_sample
from tests.support.pages import text_of

FILTERED = "/?pipeline=towns&code=missing_field&q=glen"
IN_STOCK_ADMIN = (
    "/stock/jobs/job/?state__exact=needs_manual_repair&pipeline__id__exact={}"
    "&failure__code=missing_field&q=glen"
)


def screens():
    stuck = Job.objects.in_repair().order_by(*queue.ORDER)
    deep = stuck[stuck.count() * 9 // 10 :][:2]
    near_the_end = Job.objects.filter(pk__in=[job.pk for job in deep])
    return {
        "queue": "/",
        "causes": "/causes/",
        "search_for_a_name": "/?q=bradingford",
        "search_for_a_common_word": "/?q=region",
        "filtered_and_searched": FILTERED,
        "deep_page": f"/?after={slice_of(near_the_end, queue.ORDER, '', size=1).next}",
        "job_page": deep[0].get_absolute_url(),
        "board": "/board/",
        "audit": "/audit/",
        "dashboard": "/dashboard/",
        "all_jobs": "/jobs/",
        "reviews": "/reviews/",
        "pages": "/pages/",
        "pages_of_a_pipeline": "/pages/?pipeline=towns",
        "search_for_a_page": "/pages/?q=bradingford",
        "sites": "/sites/",
        "site": "/sites/atlas/",
        "new_batch": "/batches/new/",
        "grid": "/grid/",
    }


def measure(mendery, options):
    sample, figures = run_the_sample(mendery.home), {}
    mendery.env["MENDERY_PLUGINS"] = "tests.benchmarks.stock_admin"
    client = sign_in(mendery.web(), "engineer", "engineer")
    for size in (int(100_000 * options.scale), int(1_000_000 * options.scale)):
        note(f"Growing to {size:,} jobs")
        sample.grow_to(size)
        note("Measuring")
        assert f"All {Job.objects.in_repair().count():,}" in text_of(client.get("/"), ".tabs")
        figures[f"p95_ms_at_{size}"] = {name: p95_of(client, at) for name, at in screens().items()}
        note(figures)
    stock = IN_STOCK_ADMIN.format(Job.objects.filter(pipeline__name="towns")[0].pipeline_id)
    small, large = figures.values()
    stock_ms = p95_of(client, stock, times=5)
    return figures | {
        "missed": [name for name in large if large[name] > max(1.5 * small[name], 149)],
        "stock_admin_p95_ms": stock_ms,
        "times_faster_than_stock_admin": round(stock_ms / large["filtered_and_searched"], 1),
        "bytes_per_job": sample.bytes_per_job,
    }
