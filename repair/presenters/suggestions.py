"""What a model has said about a job, and what it can still be asked."""

from dataclasses import dataclass
from typing import Any

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.diffs import Piece, difference
from jobs.content.fields import MAX_CHARACTERS
from jobs.drafting.questions import askable
from jobs.models import Ask, ModelSuggestion
from jobs.models.event import changes_between
from jobs.planning.plan import Plan
from repair.forms.contract_labels import LABELS


@dataclass(frozen=True)
class Shown:
    suggestion: ModelSuggestion
    changes: list[tuple[str, list[Piece]]]
    """What taking it would change now."""


def suggestions_context(plan: Plan, actor: Actor, *, reviewing: bool = False) -> dict[str, Any]:
    """Gather the latest answer to each question that still makes sense."""
    asks = askable(plan)
    if reviewing:
        asks = [ask for ask in asks if ask in (Ask.REVIEW_NOTES, Ask.SUMMARISE, Ask.MISSING)]
    found = plan.job.suggestions.filter(ask__in=asks).select_related("asked_by").order_by("id")
    latest = sorted({each.ask: each for each in found}.values(), key=lambda each: -each.pk)
    failure = plan.job.failure
    about_the_failure = (Ask.EXPLAIN, Ask.FIX, Ask.REDRAFT)
    current = [
        each
        for each in latest
        if not (failure and each.ask in about_the_failure and each.asked_at < failure.last_at)
    ]
    return {
        "job": plan.job,
        "asks": asks if actor.can(Ability.CONTRIBUTE) else [],
        "answers": [Shown(each, _changes(plan, each)) for each in current],
        "awaiting_answer": any(each.answered_at is None for each in current),
        "reviewing": reviewing,
    }


def _changes(plan: Plan, suggestion: ModelSuggestion) -> list[tuple[str, list[Piece]]]:
    new = suggestion.terms or suggestion.values
    now = plan.contract.model_dump() if suggestion.terms else plan.fields()
    label_of = LABELS.__getitem__ if suggestion.terms else plan.pipeline.definition.label_of
    return [
        (label_of(each["field"]), difference(each["old"], each["new"], longest=MAX_CHARACTERS))
        for each in changes_between({name: now.get(name) for name in new}, new)
    ]
