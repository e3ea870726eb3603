"""Which jobs wait for a repair or a review, whose they are, and which comes first."""

from django.db.models import Q, QuerySet

from jobs.accounts.actors import Actor
from jobs.accounts.models import Team, User
from jobs.accounts.roles import Ability
from jobs.models import Job, Pipeline, State
from jobs.pipelines.bound import current
from jobs.pipelines.gates import gate_named
from jobs.policy.reviewers import may_decide

ORDER = ("-priority", "stuck_at", "id")
REVIEW_ORDER = ("-priority", "id")
UNASSIGNED = Q(claimed_by=None, owner=None, team=None)


def in_repair() -> QuerySet[Job]:
    return Job.objects.filter(stuck_at__isnull=False)


def belonging_to(user: User | None) -> Q:
    theirs = Q(owner=user) | Q(owner=None, team__in=Team.objects.filter(members=user))
    return Q(claimed_by=user) | Q(theirs, claimed_by=None)


def awaiting_review() -> QuerySet[Job]:
    return Job.objects.filter(state=State.AWAITING_REVIEW)


def reviewable_by(actor: Actor) -> Q:
    """Every gate but those that name other people."""
    reviewable = Q(state=State.AWAITING_REVIEW) if actor.can(Ability.REVIEW) else Q(pk=None)
    for pipeline in Pipeline.objects.only("current"):
        definition = current(pipeline).definition
        for gate in (gate_named(name, definition) for name in definition.gate):
            if not may_decide(actor, gate):
                reviewable &= ~Q(pipeline=pipeline, step=gate.step_name)
    return reviewable
