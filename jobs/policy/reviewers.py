"""Who may decide a gate, and who may not approve it because the words are theirs."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from django.db.models import Q
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.accounts.roles import ROLES_WITH, Ability
from jobs.content.blame import Hand
from jobs.content.indexing import words_in
from jobs.models import Action, Job
from jobs.pipelines.gates import SENSITIVE, Gate, gate_named
from jobs.pipelines.schema import PipelineDefinition
from jobs.planning.plan import Plan
from jobs.policy.authorship import Authorship

FASTEST_WORDS_A_SECOND = 10  # Between two and three times an ordinary reader's pace.
SHORTEST_READING = 5


class Right(Enum):
    """What a person's approval would do at a gate."""

    NONE = auto()
    WHOLE = auto()
    OWN_WORK = auto()
    """It passes the gate with their own words, as `self_approval` allows."""
    PARTIAL = auto()
    """It covers other people's changes. The gate then waits for one of those people."""


@dataclass(frozen=True)
class Standing:
    """Whose changes wait at a gate, and who may decide it."""

    gate: Gate
    authors: dict[str, list[Hand]]
    """By name, with their changes that no second person has approved."""
    deciders: list[str]
    self_approval: bool

    def right_of(self, name: str) -> Right:
        """Say what this person's approval would do. `may_approve_at` asks the same of many jobs."""
        if name not in self.deciders:
            return Right.NONE
        if name not in self.authors:
            return Right.WHOLE
        if self.self_approval:
            return Right.OWN_WORK
        all_wrote = len(self.deciders) > 1 and set(self.deciders) <= set(self.authors)
        return Right.PARTIAL if all_wrote else Right.NONE

    @property
    def approvers(self) -> list[str]:
        return [name for name in self.deciders if self.right_of(name) != Right.NONE]

    def changed_last(self, name: str) -> bool:
        return name == max(self.authors, key=lambda n: max(hand.event for hand in self.authors[n]))


def may_decide(actor: Actor, gate: Gate) -> bool:
    return actor.can(Ability.REVIEW) and _is_open_to(actor.name, gate.reviewers)


def active_reviewers() -> dict[str, int]:
    """Return the ids of those who may review, by name."""
    users = User.objects.filter(is_active=True, groups__name__in=ROLES_WITH[Ability.REVIEW])
    return dict(users.order_by("username").values_list("username", "id"))


def understaffed(definition: PipelineDefinition) -> Iterator[str]:
    """Warn of each gate at which pages could wait for good."""
    reviewers = active_reviewers()
    for gate in (gate_named(name, definition) for name in definition.gates):
        deciders = [name for name in reviewers if _is_open_to(name, gate.reviewers)]
        label, is_alone = gate.label.lower(), len(deciders) == 1
        if not deciders:
            yield f"No active account may decide the {label}, so pages will wait there."
        writes = is_alone and Ability.REPAIR in User.objects.get(username=deciders[0]).abilities
        if writes and not _allows_own_work(definition, gate.name):
            yield (
                f"Only {deciders[0]} may decide the {label}, and nobody approves their own work. "
                "What they import or edit will wait there."
            )


def standings(plan: Plan) -> dict[str, Standing]:
    """Return how each gate stands that has not passed, by its name.

    Where a gate has one decider, a second person's approval at any other gate frees their words.
    """
    if not (pending := plan.pending_gates()):
        return {}
    authorship, reviewers, found = Authorship(plan), active_reviewers(), {}
    for gate in pending:
        deciders = [name for name in reviewers if _is_open_to(name, gate.reviewers)]
        authors: dict[str, list[Hand]] = {}
        for hand in sorted(authorship.unapproved(gate, at_any_gate=len(deciders) == 1)):
            authors.setdefault(authorship.names[hand.user], []).append(hand)
        own = _allows_own_work(plan.pipeline.definition, gate.name)
        found[gate.name] = Standing(gate, authors, deciders, own)
    return found


def note_authors(plan: Plan) -> None:
    """Copy to a job, in memory, whose changes wait at its gate, so that lists need no replay."""
    job, authorship = plan.job, Authorship(plan)
    job.authors = job.unseconded = ""
    for gate in plan.pipeline.gates:
        if gate.step_name == job.step:
            job.authors = _listed({hand.user for hand in authorship.unapproved(gate)})
            nowhere = authorship.unapproved(gate, at_any_gate=True)
            job.unseconded = _listed({hand.user for hand in nowhere})


def may_approve_at(
    name: str, gate: Gate, definition: PipelineDefinition, reviewers: dict[str, int]
) -> Q:
    """Return the condition on jobs at this gate under which `Standing.right_of` gives a right."""
    deciders = [pk for each, pk in reviewers.items() if _is_open_to(each, gate.reviewers)]
    if reviewers.get(name) not in deciders:
        return Q(pk=None)
    if _allows_own_work(definition, gate.name):
        return Q()
    if len(deciders) == 1:
        return ~Q(unseconded__contains=_listed(deciders))
    all_wrote = Q(*(Q(authors__contains=_listed([pk])) for pk in deciders))
    return ~Q(authors__contains=_listed([reviewers[name]])) | all_wrote


def written_by(user: User | None) -> Q:
    """Return the condition for jobs at a gate that covers changes of this person's."""
    return Q(authors__contains=_listed([user.pk])) if user else Q(pk=None)


def _is_open_to(name: str, named: Sequence[str]) -> bool:
    return not named or name in named


def _allows_own_work(definition: PipelineDefinition, gate: str) -> bool:
    return definition.self_approval and gate != SENSITIVE


def _listed(users: Collection[int]) -> str:
    return "".join(f"<{pk}>" for pk in sorted(users))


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
