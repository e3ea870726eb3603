"""Marks the page's sitemap shard as changed. The scheduler rebuilds it."""

from jobs.publishing import sitemaps
from jobs.sdk import Effect, Outputs, StepContext, step


@step("sitemap", reads=["_revision"], settings={}, effects=[Effect.UPDATE_SITEMAP], quick=True)
def sitemap(context: StepContext) -> Outputs:
    context.host.on_record(lambda job: sitemaps.mark_changed(job.page))
    return {}
