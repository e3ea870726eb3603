"""Has editors repair a Celery app's failed tasks in Mendery. docs/elsewhere.md is its manual."""

from mendery_client.classification import NeedsRepair
from mendery_client.mendery import Mendery
from mendery_client.outbox import PAUSES_BETWEEN_TRIES
from mendery_client.receiver import MOST_REQUEST_BYTES

__all__ = ["MOST_REQUEST_BYTES", "PAUSES_BETWEEN_TRIES", "Mendery", "NeedsRepair"]
