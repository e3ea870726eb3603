"""Gathers what a reviewer needs on one screen."""

from dataclasses import dataclass
from typing import Any

from jobs.accounts.actors import Actor
from jobs.content.blame import Hand, Origin
from jobs.content.diffs import Piece, difference
from jobs.content.fields import MAX_CHARACTERS
from jobs.content.review_hints import hints_on
from jobs.engine.preview import failing_ahead, fields_to_be
from jobs.models import Outcome, Review, State
from jobs.models.blob import unpack
from jobs.models.event import changes_between
from jobs.pipelines.gates import APPROVAL, SENSITIVE, Gate
from jobs.planning.plan import Plan
from jobs.policy.reviewers import Right, Standing, may_decide, standings
from jobs.sdk import Content
from jobs.values import Value, as_text
from repair.actions.hide import waiting_restore
from repair.forms.contract_labels import in_words
from repair.presenters.threads import threads_context
from repair.queries.threads import Displayed

MOST_NAMED = 4


@dataclass(frozen=True)
class GateView:
    gate: Gate
    approved: bool
    last: Review | None
    mine: bool
    """The actor can decide it now."""
    right: Right
    """What their approval would do."""
    own_work: bool
    """It covers changes of theirs that no second person has approved."""
    waiting: list[str]
    """Sentences on whose changes need whose approval."""
    changes: list[tuple[str, list[Piece]]]
    """Since its last review."""

    @property
    def lapsed(self) -> bool:
        return not self.approved and self.last is not None and self.last.passes

    @property
    def may_approve(self) -> bool:
        return self.mine and self.right != Right.NONE


def gate_views(plan: Plan, actor: Actor) -> list[GateView]:
    pending = standings(plan)
    rights = {name: each.right_of(actor.name) for name, each in pending.items()}
    mine = [name for name, each in pending.items() if may_decide(actor, each.gate)]
    if any(right == Right.NONE for name, right in rights.items() if name != APPROVAL):
        mine = [name for name in mine if name != APPROVAL]  # It comes after the others.
    views = []
    for gate in plan.pipeline.gates:
        last = plan.reviews.get(gate.name)
        now = plan.reviewed_content(gate)
        # Whoever comes after a partial approval has yet to read the whole page.
        then = unpack(last.content)[0] if last and not last.partial else now
        if plan.task and then is now:  # Nobody has read it yet, so show what people corrected.
            then = {name: as_text(plan.source.get(name)) for name in now}
        if gate.name == SENSITIVE:  # Against what was last approved, or else against the source.
            beneath = {name: plan.beneath().get(name) for name in gate.covers}
            approved = last is not None and last.passes
            then, now = {**beneath, **(then if approved else {})}, {**beneath, **now}
        changes = [
            (
                plan.label_of(c["field"]),
                difference(c["old"], c["new"], longest=MAX_CHARACTERS),
            )
            for c in changes_between(then, now)
        ]
        standing = pending.get(gate.name)
        views.append(
            GateView(
                gate,
                approved=standing is None,
                last=last,
                mine=gate.name in mine and plan.job.state == State.AWAITING_REVIEW,
                right=rights.get(gate.name, Right.NONE),
                own_work=standing is not None and actor.name in standing.authors,
                waiting=_waiting(plan, standing) if standing and plan.job.is_open else [],
                changes=changes,
            )
        )
    return views


def still_waiting(plan: Plan, actor: Actor) -> str:
    """Tell someone whose approval was partial that the gate has not passed, and who can pass it."""
    if plan.job.state != State.AWAITING_REVIEW:
        return ""
    for name, standing in standings(plan).items():
        last = plan.reviews.get(name)
        if last and last.partial and last.reviewer == actor.user:
            return (
                "You have signed off the other changes. "
                f"The {standing.gate.label.lower()} has not passed yet. "
                f"Your own need the approval of {_either(standing.approvers)}."
            )
    return ""


def _waiting(plan: Plan, standing: Standing) -> list[str]:
    sentences = []
    for author, hands in standing.authors.items():
        parts = ", ".join(dict.fromkeys(_part(plan, hand) for hand in hands))
        needed = f"the approval of {_either(standing.approvers)}"
        if not standing.self_approval:
            others = [name for name in standing.approvers if name != author]
            needed = f"the approval of {_either(others)}"
        if not standing.approvers:
            needed = "a second person's approval, but nobody else may decide this review"
        sentences.append(f"{author}'s changes ({parts}) need {needed}.")
    return sentences


def _part(plan: Plan, hand: Hand) -> str:
    """Name what a change was made to."""
    if hand.origin == Origin.IMPORT:
        return "import"
    table, _, name = hand.field.rpartition(".")
    label = plan.label_of(name)
    label = label.lower() if label[1:].islower() else label
    return {"templates": f"{label} template", "passages": "fixed passage"}.get(table, label)


def _either(names: list[str]) -> str:
    if len(names) > MOST_NAMED:
        names = [*names[: MOST_NAMED - 1], f"one of {len(names) - MOST_NAMED + 1} others"]
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]])) or "another reviewer"


def _changes_ahead(plan: Plan) -> dict[str, bool]:
    """Say whether the job's run will change what the reviewer reads."""
    names = {change["field"] for change in changes_between(plan.fields(), fields_to_be(plan))}
    names -= {"_revision"}  # No approval binds to its number.
    links = {name for step in plan.pipeline.steps if step.name == "link" for name in step.writes}
    is_outdated = bool(names - links)
    return {"is_outdated": is_outdated, "links_will_change": bool(names) and not is_outdated}


def _sent_besides(plan: Plan, content: Content) -> list[tuple[str, Value]]:
    """Return the labelled values that go to the site, but that the rendered page does not show."""
    names = plan.pipeline.definition.site_fields
    is_elsewhere = content.image and not any(map(content.image.endswith, content.images))
    image = [
        ("Featured image", is_elsewhere and content.image),
        ("Image's alt text", content.image_alt),
    ]
    fields = [(plan.label_of(names[key]), value) for key, value in content.site_fields.items()]
    return [*((label, value) for label, value in image if value), *fields]


def review_context(plan: Plan, actor: Actor) -> dict[str, Any]:
    job, definition, content = plan.job, plan.pipeline.definition, Displayed(plan).content
    views, fields = gate_views(plan, actor), plan.reviewed_fields()
    arguments = plan.task.in_order if plan.task else []
    mine = [view for view in views if view.mine]
    approvable = [view for view in mine if view.may_approve]
    # Those that this very person approved, before an edit: they need to see only the difference.
    lapsed = [
        view
        for view in approvable
        if view.lapsed and view.last and view.last.reviewer == actor.user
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
    failing = failing_ahead(plan) if job.state == State.AWAITING_REVIEW else None
    return threads_context(plan, actor) | {
        "page": job.page,
        "content": content,
        "address": plan.address_of(fields),
        "sent_besides": _sent_besides(plan, content),
        "arguments": [(plan.label_of(name), fields.get(name)) for name in arguments],
        "would_fail": failing and failing.error,
        **(_changes_ahead(plan) if job.state == State.AWAITING_REVIEW else {}),
        "outvoted": [
            (plan.label_of(name), each.author)
            for name, each in plan.overrides.items()
            if name in plan.source and each.outdated_by(plan.beneath().get(name))
        ],
        "restore": waiting_restore(job),
        "reviewed_before": job.page.reviews.exists(),
        "gates": views,
        "mine": mine,
        "to_confirm": lapsed,
        "only_confirming": bool(mine) and lapsed == mine,
        "differences": list(differences.values()),
        "first_choice": next(iter(approvable or mine), None),
        "may_approve": bool(approvable),
        "own_work": any(view.own_work for view in mine),
        "self_approving": any(view.right == Right.OWN_WORK for view in mine),
        "in_part": any(view.right == Right.PARTIAL for view in mine),
        "drafted_by": next(
            (a.usage.get("model") for a in passed if a.step == "draft" and a.usage), ""
        ),
        "contract": plan.contract,
        "terms": in_words(plan.contract),
        "attachments": job.page.attachments.defer("file").order_by("id"),
        "checks": [attempt for attempt in passed if attempt.outcome == Outcome.SUCCEEDED],
        "hints": hints_on(content, definition.flagged_phrases),
    }
