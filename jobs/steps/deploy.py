"""Waits until a deploy has taken the page from the site's folder to where it is served."""

from datetime import datetime, timedelta

from django.utils import timezone

from jobs.pipelines.schema import DEPLOY
from jobs.planning.plan import Plan
from jobs.publishing.writes import awaits_deploy, is_live
from jobs.sdk import Outputs, StepContext, StepError, step

LOOKS_AGAIN_AFTER = timedelta(hours=6)  # The pass that confirms a deploy ends the wait sooner.


def _until(plan: Plan) -> datetime:
    waits = awaits_deploy(plan.job.page, plan.fields()["_revision"])
    return timezone.now() + LOOKS_AGAIN_AFTER if waits else plan.job.created_at


@step(
    DEPLOY,
    label="Deploy",
    reads=["_revision"],
    settings={},
    codes=["revision_outdated"],
    quick=True,
    carries_over=False,
    still_fresh=lambda page, fields: is_live(page, fields["_revision"]),
    not_before=_until,
)
def deploy(context: StepContext) -> Outputs:
    if not is_live(context.host.page, context.fields["_revision"]):
        raise StepError("revision_outdated", "The page left the folder before it was deployed.")
    return {}
