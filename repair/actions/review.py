from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine import dispatch, records, retry
from jobs.engine.locks import lock_job
from jobs.engine.transitions import recorded, store
from jobs.errors import Conflict, NotAllowed, Refusal
from jobs.models import Action, Decision, Job, Outcome, Review, State
from jobs.models.blob import pack
from jobs.pipelines.gates import APPROVAL, SENSITIVE, TEXT, Gate
from jobs.planning import fingerprints
from jobs.planning.plan import Plan
from jobs.policy.owners import route
from jobs.policy.priority import prioritise
from jobs.policy.reviewers import (
    Right,
    Standing,
    is_hasty,
    may_decide,
    note_authors,
    seconds_at_gate,
    standings,
)
from jobs.publishing import reservations
from jobs.sdk import StepError
from jobs.values import clean_text
from repair.actions.base import checked_reason

LONGEST_SUGGESTION = 20_000


class ContentChanged(Conflict):
    """The reviewer read something other than what they would be deciding on."""


@dataclass(frozen=True)
class Suggestion:
    field: str
    wording: str
    passage: str = ""
    """What the wording replaces. Without one, it replaces the whole field."""


@transaction.atomic
def review(
    actor: Actor,
    job: Job,
    decision: Decision,
    *,
    note: str = "",
    gates: Collection[str] | None = None,
    seen: str | None = None,
    ticked: Mapping[str, Collection[str]] | None = None,
    suggestion: Suggestion | None = None,
    opened_at: datetime | None = None,
) -> Job:
    """Decide the gate that the job waits at, or those named. Only approval can cover several.

    `seen` is the `Plan.content_stamp` of what the reviewer read, and `opened_at` when they began.
    """
    actor.require(Ability.REVIEW)
    job = lock_job(job)
    plan = Plan.load(job)
    if seen is not None and seen != plan.content_stamp() and job.is_open:
        raise ContentChanged("The page changed while you were reading it. Nothing was decided.")
    if job.state != State.AWAITING_REVIEW:
        raise Refusal("This job is not waiting for a review.")
    chosen = _chosen(plan, actor, gates)
    approving = decision == Decision.APPROVE
    note = checked_reason(note, what="note") if note.strip() or not approving else ""
    if suggestion and decision != Decision.CHANGES:
        raise Refusal(
            "Suggested wording goes with a request for changes. Ask for them, or clear it."
        )
    standing = _check_may_approve(plan, actor, chosen) if approving else {}

    hasty, waited = approving and is_hasty(actor, plan, opened_at), seconds_at_gate(job)
    job.version += 1
    for gate in chosen if approving else chosen[:1]:
        assert actor.user
        content = plan.reviewed_content(gate)
        right = standing[gate.name].right_of(actor.name) if approving else Right.NONE
        checked = (ticked or {}).get(gate.name, ())
        plan.reviews[gate.name] = decided = Review.objects.create(
            page=job.page,
            job=job,
            gate=gate.name,
            decision=decision,
            reviewer=actor.user,
            note=note,
            content=pack(content)[0],
            fingerprint=fingerprints.fingerprint(content),
            checklist=[[item, item in checked] for item in gate.checklist],
            suggestion=_checked(suggestion),
            own_work=right == Right.OWN_WORK,
            partial=right == Right.PARTIAL,
            seconds_waited=waited,
            hasty=hasty,
        )
        reason = _with_own_work(note, actor, standing[gate.name]) if decided.own_work else note
        _follow(plan, actor, gate, decided, reason, last=gate == chosen[-1])
    if job.state == State.AWAITING_REVIEW:
        note_authors(plan)
        store(job)
    return job


def _chosen(plan: Plan, actor: Actor, names: Collection[str] | None) -> list[Gate]:
    pending = plan.pending_gates()
    chosen = [
        gate
        for gate in pending
        if (gate.step_name == plan.job.step if names is None else gate.name in names)
    ]
    if not chosen:
        raise Refusal("Choose a review that is still to be decided.")
    for gate in chosen:
        if not may_decide(actor, gate):
            raise NotAllowed(f"The {gate.label.lower()} is for {' or '.join(gate.reviewers)}.")
    return chosen


def _check_may_approve(plan: Plan, actor: Actor, chosen: Sequence[Gate]) -> dict[str, Standing]:
    """Refuse an approval that the actor may not give, and return how the gates stand."""
    left = [gate for gate in plan.pending_gates() if gate not in chosen]
    if left and chosen[-1].name == APPROVAL:
        raise Refusal(f"The final approval comes after the {left[0].label.lower()}.")
    standing = standings(plan)
    for gate in chosen:
        if standing[gate.name].right_of(actor.name) != Right.NONE:
            continue
        if gate.name == SENSITIVE:
            raise Refusal("You made this change, so a second person must approve it.")
        others = " or ".join(standing[gate.name].approvers)
        ask = f"Ask {others}." if others else "Nobody else may decide it yet."
        raise Refusal(
            f"The {gate.label.lower()} covers changes of yours, so someone else must approve "
            f"them. {ask}"
        )
    return standing


def _with_own_work(note: str, actor: Actor, standing: Standing) -> str:
    last = standing.changed_last(actor.name)
    who = "the person who last changed it" if last else "a person who wrote some of it"
    return f"{note} Approved by {who}, as the pipeline allows.".strip()


def _checked(suggestion: Suggestion | None) -> dict[str, str] | None:
    if suggestion is None:
        return None
    if suggestion.field not in TEXT:
        raise Refusal("Suggest wording for the title, the description or the text.")
    if len(suggestion.wording) + len(suggestion.passage) > LONGEST_SUGGESTION:
        raise Refusal(f"Keep the suggestion under {LONGEST_SUGGESTION:,} characters.")
    return {name: clean_text(text) for name, text in asdict(suggestion).items()}


def _follow(
    plan: Plan, actor: Actor, gate: Gate, decided: Review, reason: str, *, last: bool
) -> None:
    """Move the job as the decision asks, and log it."""
    job = plan.job
    action = {
        Decision.APPROVE: Action.APPROVED_IN_PART if decided.partial else Action.APPROVED,
        Decision.CHANGES: Action.CHANGES_REQUESTED,
        Decision.REJECT: Action.REJECTED,
    }[Decision(decided.decision)]
    detail = {"review": decided.pk, "gate": gate.label, "checklist": decided.checklist}
    with recorded(job, action, actor, reason=reason, detail=detail):
        if action == Action.REJECTED:
            job.abandon()
            reservations.release(job.page)
        elif action == Action.CHANGES_REQUESTED:
            _send_back(plan, actor, gate, decided)
        elif last:
            _go_on(plan)
    if action == Action.CHANGES_REQUESTED:
        retry.escalate_if_repeated(job)


def _go_on(plan: Plan) -> None:
    """Move an approved job on. From one gate straight to the next needs no worker."""
    job, following = plan.job, next(iter(plan.remaining()), None)
    if following and following.gate:
        job.step = following.name
    else:
        job.go_on(expedited=True)
        dispatch.run_job_soon(job)


def _send_back(plan: Plan, actor: Actor, gate: Gate, decided: Review) -> None:
    """Send the job back for changes.

    The request is a failure like any other, so it joins the repair queue.
    """
    job = plan.job
    call = records.new_call(plan, plan.pipeline.step_named(gate.step_name), worker=actor.name)
    call.attempt.outcome, call.attempt.finished_at = Outcome.FAILED, timezone.now()
    records.close_attempts(job, [call])
    field = decided.suggestion["field"] if decided.suggestion else "body"
    error = StepError(
        "changes_requested", f"{actor.name} asks for changes: {decided.note}", field=field
    )
    job.failure, job.step = records.record_failure(call.attempt, error), gate.step_name
    job.send_back()
    route(job)
    prioritise(job)
