"""Who may decide a gate, and who may not approve because the work is theirs."""

from collections.abc import Iterator
from datetime import datetime

from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.indexing import words_in
from jobs.models import Action, Decision, Event, Job
from jobs.pipelines.bound import current
from jobs.pipelines.gates import ADDRESSING, SENSITIVE, TEXT, Gate
from jobs.planning.plan import Plan

CHANGE_CONTENT = (
    *(Action.CREATED, Action.PROPOSED, Action.SOURCE_CHANGED),
    *(Action.EDITED, Action.CONTRACT_CHANGED),
)
FASTEST_WORDS_A_SECOND = 10  # Between two and three times an ordinary reader's pace.
SHORTEST_READING = 5
NOT_THE_TEXT = {*ADDRESSING, "references"}


def may_decide(actor: Actor, gate: Gate) -> bool:
    return actor.can(Ability.REVIEW) and (not gate.reviewers or actor.name in gate.reviewers)


def is_own_work(actor: Actor, plan: Plan) -> bool:
    """Say whether the actor was the last to change what is under review, or to change its text.

    Without the second half, a colleague's tweak to a path would let a writer approve their text.
    """
    for user_id, names in _changes_by_people(plan):
        if actor.user and user_id == actor.user.pk:
            return True
        if names - NOT_THE_TEXT:
            return False
    return False


def _changes_by_people(plan: Plan) -> Iterator[tuple[int | None, set[str]]]:
    """Yield who changed which of the page's fields, or their templates, newest first."""
    job = plan.job
    read = {name for step in plan.pipeline.steps for name in step.reads}
    on_page = Event.objects.filter(job__page=job.page_id, action__in=CHANGE_CONTENT)
    on_pipeline = Event.objects.filter(automatic=False, subject=f"pipeline {job.pipeline}")
    events = [*on_page.exclude(user=None), *on_pipeline.exclude(user=None)]
    for event in sorted(events, key=lambda each: -each.pk):
        names = {change["field"] for change in event.changes}
        if event.job_id is None:
            names = {n.removeprefix("templates.") for n in names if n.startswith("templates.")}
        elif event.action == Action.CONTRACT_CHANGED:
            names &= {"references"}
        elif event.action == Action.CREATED and not names:
            names = set(TEXT)
        if event.action != Action.EDITED:
            names -= set(plan.overrides)  # What lies beneath an override is not on the page.
        if names := names & {*read, *TEXT, *NOT_THE_TEXT}:
            yield event.user_id, names


def made_sensitive_change(actor: Actor, job: Job) -> bool:
    """Say whether the actor has edited a sensitive field since such edits were last approved."""
    sensitive = set(current(job.pipeline).definition.sensitive)
    edits = Event.objects.filter(job__page=job.page_id, action=Action.EDITED, user=actor.user)
    if (
        last := job.page.reviews.filter(gate=SENSITIVE, decision=Decision.APPROVE)
        .order_by("id")
        .last()
    ):
        edits = edits.filter(at__gt=last.at)
    return any(change["field"] in sensitive for edit in edits for change in edit.changes)


def seconds_at_gate(job: Job) -> float:
    """Return how long the job has waited at its gate.

    A job goes from one gate to the next with no change of state.
    """
    last = job.reviews.order_by("id").values_list("at", flat=True).last()
    return (timezone.now() - max(job.state_since, last or job.state_since)).total_seconds()


def is_hasty(actor: Actor, plan: Plan, opened_at: datetime | None) -> bool:
    """Say whether a decision came too soon for the page to have been read.

    Only a person's first decision on a page counts: after it they need only the difference.
    """
    job = plan.job
    if job.page.reviews.filter(reviewer=actor.user).exists():
        return False
    asked = job.events.filter(action=Action.REVIEW_REQUESTED).order_by("id").first()
    began = opened_at or (asked.at if asked else job.state_since)
    needed = max(words_in(plan.reviewed_fields()) / FASTEST_WORDS_A_SECOND, SHORTEST_READING)
    return (timezone.now() - began).total_seconds() < needed
