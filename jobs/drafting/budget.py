"""A pipeline's daily tokens. A call sets its most aside first, so workers cannot overdraw."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from django.db.models import F
from django.utils import timezone

from jobs.models import TokenUse
from jobs.sdk import StepError


@dataclass(frozen=True)
class Allowance:
    row: int
    tokens: int

    def settle(self, used: int) -> None:
        TokenUse.objects.filter(pk=self.row).update(tokens=F("tokens") + used - self.tokens)


def set_aside(pipeline_id: int, tokens: int, cap: int) -> Allowance:
    if tokens > cap:
        message = f"One call may take {tokens:,} tokens, and the pipeline has {cap:,} a day."
        raise StepError("quota_exceeded", message)
    now = timezone.now()
    row = TokenUse.objects.get_or_create(pipeline_id=pipeline_id, day=now.date())[0]
    with_room = TokenUse.objects.filter(pk=row.pk, tokens__lte=cap - tokens)
    if with_room.update(tokens=F("tokens") + tokens):
        return Allowance(row.pk, tokens)
    midnight = datetime.combine(now.date() + timedelta(days=1), time.min, UTC)
    message = f"Too little is left of the pipeline's {cap:,} tokens for today."
    error = StepError("token_cap", message, retry_after=(midnight - now).total_seconds() + 1)
    error.postponed = True
    raise error
