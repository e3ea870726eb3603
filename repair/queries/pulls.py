"""The pulls of a pipeline's source."""

from django.db.models import QuerySet

from jobs.models import Pipeline, Upload

UNDER_WAY = (Upload.State.FETCHING, Upload.State.CHECKING, Upload.State.IMPORTING)


def pulled_pipelines() -> QuerySet[Pipeline]:
    return Pipeline.objects.filter(removed=False, definition__source__has_key="url")


def pulls_of(pipeline: Pipeline) -> QuerySet[Upload]:
    """Return its pulls, the newest first."""
    return Upload.objects.filter(pipeline=pipeline, is_pull=True).order_by("-id")
