"""A job's threads as they are shown beside its text, and marked in it."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content import markdown
from jobs.content.diffs import Piece, difference
from jobs.content.passages import Mark
from jobs.content.review_hints import hints_on, places_of
from jobs.errors import Refusal
from jobs.models import Thread
from jobs.planning.plan import Plan
from jobs.values import as_text, digest
from repair.actions.start_thread import LONGEST_PASSAGE, commentable_fields
from repair.queries.threads import Displayed, Placed, placed_threads

IN_THE_FRAME = ("title", "body")
MOST_HINTS = 200


@dataclass(frozen=True)
class Card:
    placed: Placed
    label: str
    suggested: list[Piece]
    """The quote against its replacement, if it has one."""
    became: list[Piece]
    """The quote against what stands there now, if that differs."""
    why_not: str
    """What keeps the replacement from being accepted."""
    drops_a_link: bool

    @property
    def outcome(self) -> tuple[str, str]:
        """Its status in words, and their tone."""
        thread = self.placed.thread
        if self.placed.was_taken_back:
            return "Accepted, then taken back", "warn"
        if thread.status == Thread.Status.OPEN:
            return "Answered" if self.placed.is_answered else "Open", "warn"
        if thread.status == Thread.Status.ACCEPTED:
            return f"Accepted by {thread.settled_by}", "good"
        declined = thread.replacement is not None and self.placed.passage == "same"
        return f"{'Declined' if declined else 'Resolved'} by {thread.settled_by}", "quiet"


def threads_context(plan: Plan, actor: Actor, *, may_accept: bool = False) -> dict[str, Any]:
    displayed = Displayed(plan)
    cards = [_card(each, displayed, may_accept) for each in placed_threads(displayed)]
    still_open = [card.placed.thread for card in cards if card.placed.is_open]
    names = commentable_fields(plan)
    return {
        "job": plan.job,
        "threads": cards,
        "threads_in_place": sorted(cards, key=_place),
        "open_threads": len(still_open),
        "open_replacements": sum(thread.replacement is not None for thread in still_open),
        "marks": digest([[card.placed.thread.pk, card.placed.is_open] for card in cards])[:8],
        "stamp": plan.content_stamp(),
        "may_comment": actor.can(Ability.CONTRIBUTE),
        "may_accept": may_accept,
        "commentable": [(name, plan.label_of(name)) for name in names if name in displayed.fields],
    }


def marks_in(displayed: Displayed, *, hints: bool) -> dict[str, list[Mark]]:
    marks = defaultdict[str, list[Mark]](list)
    for each in placed_threads(displayed):
        if each.span:
            attributes = {"data-thread": str(each.thread.pk), "class": each.status}
            marks[each.thread.field].append(Mark(each.span, attributes))
    if hints:
        found = hints_on(displayed.content, displayed.plan.pipeline.definition.flagged_phrases)
        for name in IN_THE_FRAME:
            places = list(places_of(found, displayed.text_of(name)))[:MOST_HINTS]
            marks[name] += [Mark(span, {"class": "hint", "title": why}) for span, why in places]
    return marks


def _card(placed: Placed, displayed: Displayed, may_accept: bool) -> Card:
    thread, why_not, drops_a_link = placed.thread, "", False
    suggests = thread.replacement is not None
    if may_accept and suggests and placed.is_open:
        try:
            new, old = placed.accepted_in(displayed), as_text(displayed.fields.get(thread.field))
            drops_a_link = thread.field == "body" and _links_in(new) < _links_in(old)
        except Refusal as refusal:
            why_not = str(refusal)
    return Card(
        placed,
        displayed.plan.label_of(thread.field),
        _against(thread.quote, thread.replacement or "") if suggests else [],
        _against(thread.quote, placed.now) if placed.passage != "same" else [],
        why_not,
        drops_a_link,
    )


def _against(quote: str, other: str) -> list[Piece]:
    return difference(quote, other, longest=LONGEST_PASSAGE)


def _links_in(text: str) -> int:
    return markdown.to_html(text).count("<a ")


def _place(card: Card) -> tuple[int, int]:
    """Order cards as their passages are read. One that has gone stays about where it was."""
    placed = card.placed
    rank = {"title": 1, "body": 2}.get(placed.thread.field, 0)
    return rank, placed.span.start if placed.span else placed.thread.start
