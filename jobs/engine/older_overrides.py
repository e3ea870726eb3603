"""Compares the overrides that release 0.1 stored with their pages' sources, in a pass."""

from django.db import transaction

from jobs.engine.locks import lock_page
from jobs.engine.page_values import compare_overrides
from jobs.engine.periodic import ROWS_PER_PASS, for_each
from jobs.models import Override


def compare_older_overrides() -> int:
    older = Override.objects.filter(seen__isnull=True).order_by("id")
    return for_each(list(older[:ROWS_PER_PASS]), _compare)


@transaction.atomic
def _compare(override: Override) -> bool:
    compare_overrides(lock_page(override.page_id))
    return True
