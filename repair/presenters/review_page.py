"""Gathers what a reviewer needs on one screen."""

from dataclasses import dataclass
from typing import Any

from jobs.accounts.actors import Actor
from jobs.content.diffs import Piece, difference
from jobs.content.fields import MAX_CHARACTERS
from jobs.content.review_hints import hints_for
from jobs.models import Decision, Outcome, Review, State
from jobs.models.blob import unpack
from jobs.models.event import changes_between
from jobs.pipelines.gates import APPROVAL, SENSITIVE, Gate
from jobs.planning.plan import Plan
from jobs.policy.reviewers import is_own_work, may_decide
from jobs.sdk import Content
from repair.forms.contract_labels import in_words


@dataclass(frozen=True)
class GateView:
    gate: Gate
    approved: bool
    last: Review | None
    mine: bool
    """The actor can decide it now."""
    changes: list[tuple[str, list[Piece]]]
    """Since its last review."""

    @property
    def lapsed(self) -> bool:
        return (
            not self.approved and self.last is not None and self.last.decision == Decision.APPROVE
        )


def content_under_review(plan: Plan) -> Content:
    return plan.content_of(plan.reviewed_fields())


def gate_views(plan: Plan, actor: Actor) -> list[GateView]:
    pending = plan.pending_gates()
    mine = [gate for gate in pending if may_decide(actor, gate)]
    if mine != pending:
        mine = [gate for gate in mine if gate.name != APPROVAL]
    views = []
    for gate in plan.pipeline.gates:
        last = plan.reviews.get(gate.name)
        now = plan.reviewed_content(gate)
        then = unpack(last.content)[0] if last else now
        if gate.name == SENSITIVE:  # Against what was last approved, or else against the source.
            beneath = {name: plan.beneath().get(name) for name in gate.covers}
            approved = last is not None and last.decision == Decision.APPROVE
            then, now = {**beneath, **(then if approved else {})}, {**beneath, **now}
        changes = [
            (
                plan.pipeline.definition.label_of(c["field"]),
                difference(c["old"], c["new"], longest=MAX_CHARACTERS),
            )
            for c in changes_between(then, now)
        ]
        decidable = gate in mine and plan.job.state == State.AWAITING_REVIEW
        views.append(GateView(gate, gate not in pending, last, decidable, changes))
    return views


def review_context(plan: Plan, actor: Actor) -> dict[str, Any]:
    job, definition, content = plan.job, plan.pipeline.definition, content_under_review(plan)
    views = gate_views(plan, actor)
    mine = [view for view in views if view.mine]
    own_work = is_own_work(actor, plan)
    may_approve = not own_work or definition.self_approval
    # Those that this very person approved, before an edit: they need to see only the difference.
    lapsed = [
        view for view in mine if view.lapsed and view.last and view.last.reviewer == actor.user
    ]
    if lapsed != mine:
        lapsed = [view for view in lapsed if view.gate.name != APPROVAL]
    differences: dict[str, tuple[list[str], Any]] = {}
    for view in mine:
        if view.changes:
            differences.setdefault(repr(view.changes), ([], view.changes))[0].append(
                view.gate.label
            )
    passed = [
        plan.latest[s.name] for s in plan.pipeline.steps if s.name in plan.latest and not s.gate
    ]
    return {
        "job": job,
        "page": job.page,
        "content": content,
        "stamp": plan.content_stamp(),
        "gates": views,
        "mine": mine,
        "to_confirm": lapsed if may_approve else [],
        "only_confirming": may_approve and bool(mine) and lapsed == mine,
        "differences": list(differences.values()),
        "own_work": own_work,
        "may_approve": may_approve,
        "drafted_by": next(
            (a.usage.get("model") for a in passed if a.step == "draft" and a.usage), ""
        ),
        "contract": plan.contract,
        "terms": in_words(plan.contract),
        "attachments": job.page.attachments.defer("file").order_by("id"),
        "checks": [attempt for attempt in passed if attempt.outcome == Outcome.SUCCEEDED],
        "hints": hints_for(
            content.html, f"{content.title}\n{content.description}", definition.flagged_phrases
        ),
    }
