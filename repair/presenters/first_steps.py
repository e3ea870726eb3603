"""How far a new installation has come on its way to a first published page."""

from typing import Any

from jobs.accounts.models import User
from jobs.models import Job, Site, Upload


def first_steps() -> dict[str, Any]:
    """Say which steps are done, and number the first that is not."""
    upload = Upload.objects.order_by("id").last()
    has_jobs = Job.objects.exists()
    done = [
        Site.objects.exists(),
        has_jobs or upload is not None,
        has_jobs,
        has_jobs,
        has_colleagues(),
    ]
    return {"done": done, "next": [*done, False].index(False), "upload": upload}


def has_colleagues() -> bool:
    return User.objects.count() > 1
