from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass
from datetime import datetime
from typing import TypedDict

from django.db import transaction
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine import dispatch, records, retry
from jobs.engine.locks import lock_job
from jobs.engine.preview import failing_ahead
from jobs.engine.transitions import recorded, store
from jobs.errors import Conflict, NotAllowed, Refusal
from jobs.models import Action, Decision, Job, Outcome, Review, State, Thread
from jobs.models.blob import pack
from jobs.pipelines.gates import APPROVAL, SENSITIVE, TEXT, Gate
from jobs.planning import fingerprints
from jobs.planning.plan import Plan
from jobs.policy.by_sample import check_may_go_unread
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
from jobs.values import as_text, clean_text
from repair.actions.base import checked_reason
from repair.actions.start_thread import start_thread
from repair.alerts.notifications import tell_those_addressed
from repair.queries.threads import open_threads

LONGEST_SUGGESTION = 20_000
MOST_COMMENTS = 100


class ContentChanged(Conflict):
    """The reviewer read something other than what they would be deciding on."""


@dataclass(frozen=True)
class Suggestion:
    field: str
    wording: str
    passage: str = ""
    """What the wording replaces. Without one, it replaces the whole field."""


@dataclass(frozen=True)
class Comment:
    """The arguments of `start_thread`, for a thread that comes with a decision."""

    text: str = ""
    quote: str = ""
    replacement: str | None = None
    field: str = ""
    occurrence: int | None = None


class Sample(TypedDict):
    batch: int
    of: int
    read: list[int]
    """The ids of the jobs whose pages the reviewer read."""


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
    comments: Sequence[Comment] = (),
    suggestion: Suggestion | None = None,
    opened_at: datetime | None = None,
    sample: Sample | None = None,
) -> Job:
    """Decide the gate that the job waits at, or those named. Only approval can cover several.

    `seen` is the `Plan.content_stamp` of what the reviewer read, and `opened_at` when they began.
    With `sample`, they approve the page as one of a set, of which they have read some.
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
    suggests = suggestion or any(each.replacement is not None for each in comments)
    if suggests and decision != Decision.CHANGES:
        raise Refusal(
            "Suggested wording goes with a request for changes. Ask for them, or clear it."
        )
    if sample:
        check_may_go_unread(plan, actor, chosen)
    standing = _check_may_approve(plan, actor, chosen) if approving else {}
    _start_threads(actor, job, comments)
    if suggestion and _became_a_thread(plan, actor, suggestion):
        suggestion = None
    unsettled = open_threads(plan)
    if sample and unsettled:
        raise Refusal("It has a comment that is still open.")
    note = _note(decision, note, unsettled)

    hasty = approving and not sample and is_hasty(actor, plan, opened_at)
    waited = seconds_at_gate(job)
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
            sample=sample,
        )
        reason = _with_own_work(note, actor, standing[gate.name]) if decided.own_work else note
        _follow(plan, actor, gate, decided, reason, unsettled, last=gate == chosen[-1])
    if not sample and (told := job.events.filter(detail__review=decided.pk).first()):
        tell_those_addressed(told)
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


def _start_threads(actor: Actor, job: Job, comments: Sequence[Comment]) -> None:
    if len(comments) > MOST_COMMENTS:
        raise Refusal(f"Send at most {MOST_COMMENTS} comments at once.", field="comments")
    for number, each in enumerate(comments):
        try:
            start_thread(actor, job, **asdict(each))
        except Refusal as refusal:
            field = f"comments.{number}.{refusal.field.replace('comment', 'text')}".rstrip(".")
            raise Refusal(f"Comment {number + 1}: {refusal}", field=field) from refusal


def _became_a_thread(plan: Plan, actor: Actor, suggestion: Suggestion) -> bool:
    """Make a thread of a suggestion whose passage is in the page, but not in its Markdown."""
    field, wording, passage = astuple(suggestion)
    if field in TEXT and passage not in as_text(plan.reviewed_fields().get(field)):
        with suppress(Refusal):
            start_thread(actor, plan.job, field=field, quote=passage, replacement=wording)
            return True
    return False


def _note(decision: Decision, note: str, unsettled: Sequence[Thread]) -> str:
    """Return the note for the record. Open comments can speak for a request for changes."""
    if not note.strip() and decision == Decision.APPROVE:
        return ""
    if not note.strip() and decision == Decision.CHANGES and unsettled:
        return f"See the {len(unsettled)} comments." if unsettled[1:] else "See the comment."
    return checked_reason(note, what="note")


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
    plan: Plan,
    actor: Actor,
    gate: Gate,
    decided: Review,
    reason: str,
    unsettled: Sequence[Thread],
    *,
    last: bool,
) -> None:
    """Move the job as the decision asks, and log it."""
    job = plan.job
    action = {
        Decision.APPROVE: Action.APPROVED_IN_PART if decided.partial else Action.APPROVED,
        Decision.CHANGES: Action.CHANGES_REQUESTED,
        Decision.REJECT: Action.REJECTED,
    }[Decision(decided.decision)]
    detail = {"review": decided.pk, "gate": gate.label, "checklist": decided.checklist}
    if decided.sample:
        detail["sample"], reason = decided.sample, f"{_by_sample(job, decided.sample)} {reason}"
    elif unsettled and decided.decision == Decision.APPROVE:
        detail["open_threads"] = len(unsettled)
    with recorded(job, action, actor, reason=reason.strip(), detail=detail):
        if action == Action.REJECTED:
            job.abandon()
            reservations.release(job.page)
        elif action == Action.CHANGES_REQUESTED:
            _send_back(plan, actor, gate, decided, unsettled)
        elif last:
            _go_on(plan, actor)
    if action == Action.CHANGES_REQUESTED:
        retry.escalate_if_repeated(job)


def _by_sample(job: Job, sample: Sample) -> str:
    this = "this one among them" if job.pk in sample["read"] else "but not this one"
    return f"By sample: {len(sample['read']):,} of {sample['of']:,} pages were read, {this}."


def _go_on(plan: Plan, actor: Actor) -> None:
    """Move an approved job on. From one gate straight to the next needs no worker."""
    job, following = plan.job, next(iter(plan.remaining()), None)
    if following and following.gate and not failing_ahead(plan):
        job.step = following.name
    else:
        job.go_on(expedited=actor.is_waiting)
        dispatch.run_job_soon(job)


def _send_back(
    plan: Plan, actor: Actor, gate: Gate, decided: Review, unsettled: Sequence[Thread]
) -> None:
    """Send the job back for changes.

    The request is a failure like any other, so it joins the repair queue.
    """
    job = plan.job
    call = records.new_call(plan, plan.pipeline.step_named(gate.step_name), worker=actor.name)
    call.attempt.outcome, call.attempt.finished_at = Outcome.FAILED, timezone.now()
    records.close_attempts(job, [call])
    named = [thread.field for thread in unsettled] or ["body"]
    field = decided.suggestion["field"] if decided.suggestion else max(named, key=named.count)
    error = StepError(
        "changes_requested", f"{actor.name} asks for changes: {decided.note}", field=field
    )
    job.failure, job.step = records.record_failure(call.attempt, error), gate.step_name
    job.send_back()
    route(job)
    prioritise(job)
