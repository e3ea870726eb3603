"""django-simple-history, set up once for everything that people edit."""

from typing import Any

from django.db import models
from simple_history.models import HistoricalRecords

from jobs.accounts.actors import Actor


def tracked(**options: Any) -> Any:
    """Replace the library's 32-bit ids and 100-character reasons."""
    return HistoricalRecords(
        history_id_field=models.BigAutoField(),
        history_change_reason_field=models.TextField(null=True),
        **options,
    )


def sign(instance: models.Model, actor: Actor, reason: str) -> None:
    """Name the author and the reason of the instance's next save or delete."""
    vars(instance).update(_history_user=actor.user, _change_reason=reason)
