"""The lists of jobs: which are on each, whose they are, and which comes first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from django.db.models import Q, QuerySet

from jobs.accounts.actors import Actor
from jobs.accounts.models import Team, User
from jobs.accounts.roles import Ability
from jobs.models import Job, Pipeline, Site, Stage, State, Visibility
from jobs.models.page import LIVE
from jobs.models.states import IN_REPAIR, MOVING
from jobs.pipelines.bound import current
from jobs.pipelines.gates import SENSITIVE, gate_named
from jobs.policy.reviewers import active_reviewers, may_approve_at
from repair.queries.counting import STUCK, JobSet, pages_by

ORDER = ("-priority", "stuck_at", "id")
REVIEW_ORDER = ("-priority", "id")
UNASSIGNED = Q(claimed_by=None, owner=None, team=None)


def listed(jobs: QuerySet[Job]) -> QuerySet[Job]:
    """Load all that a list shows of a job, and none of the large values."""
    related = jobs.select_related(
        "page", "pipeline", "task", "failure", "owner", "team", "claimed_by"
    )
    return related.defer("page__source", "pipeline__definition", "task__definition")


def belonging_to(user: User | None) -> Q:
    if user and Ability.REPAIR not in user.abilities:
        return Q(pk=None)
    theirs = Q(owner=user) | Q(owner=None, team__in=Team.objects.filter(members=user))
    return Q(claimed_by=user) | Q(theirs, claimed_by=None)


def waiting_with(user: User | None) -> Q | None:
    """Return the condition for a person's jobs that have stopped, but not on a failure.

    Of those that they only own, launches and proposals are left out: both wait for a lead.
    """
    claimed = Q(claimed_by=user, state__in=[State.PAUSED, State.AWAITING_REVIEW])
    owned = Q(claimed_by=None, owner=user, state=State.PAUSED, held=False)
    return claimed | (owned & ~Q(stage=Stage.PROPOSED)) if user else None


def awaiting_review() -> QuerySet[Job]:
    return Job.objects.filter(state=State.AWAITING_REVIEW)


def reviewable_by(actor: Actor) -> Q:
    """Return the condition for jobs that wait at a gate where the actor may give an approval."""
    if not actor.can(Ability.REVIEW):
        return Q(pk=None)
    reviewers, pipelines = active_reviewers(), defaultdict[Q, list[int]](list)
    for pipeline in Pipeline.objects.only("current").filter(is_task=False):
        definition = current(pipeline).definition
        special = [gate_named(name, definition) for name in sorted({SENSITIVE, *definition.gate})]
        places = [(Q(step=gate.step_name), gate) for gate in special]
        # Every other gate has the same rules, even one that only a job's contract names.
        elsewhere = ~Q(step__in=[gate.step_name for gate in special])
        for place, gate in [*places, (elsewhere, gate_named("", definition))]:
            allowed = may_approve_at(actor.name, gate, definition, reviewers)
            pipelines[place & allowed].append(pipeline.pk)
    either = (Q(condition, pipeline__in=ids) for condition, ids in pipelines.items())
    return Q(reduce(or_, either, Q(pk=None)), state=State.AWAITING_REVIEW)


def review_after(job: Job, actor: Actor) -> Job | None:
    """Return the actor's next review in the list's order. After the last comes the first."""
    theirs = Job.objects.filter(reviewable_by(actor)).exclude(pk=job.pk).order_by(*REVIEW_ORDER)
    later = Q(priority=job.priority, pk__gt=job.pk) | Q(priority__lt=job.priority)
    return theirs.filter(later).first() or theirs.first()


@dataclass(frozen=True)
class JobList:
    jobs: JobSet
    tabs: Mapping[str, tuple[str, Q]]
    order: Sequence[str]
    first_tab: str = "all"
    count_quickly: Callable[[Mapping[str, str]], Counter[str] | None] = lambda filters: None
    """A quicker way to the tabs' counts, if there is one under these filters."""


def repair_list(actor: Actor) -> JobList:
    """List the repair queue. "Mine" also has the actor's jobs that wait outside it."""
    tabs = {
        "mine": ("Mine", belonging_to(actor.user)),
        "unassigned": ("Unassigned", STUCK & UNASSIGNED),
        "all": ("All", STUCK),
    }
    return JobList(JobSet.in_repair(also=waiting_with(actor.user)), tabs, ORDER)


def review_list(actor: Actor) -> JobList:
    tabs = {"mine": ("For me", reviewable_by(actor)), "all": ("All", Q())}
    first = "mine" if actor.can(Ability.REVIEW) else "all"
    return JobList(
        JobSet.everything().filter(Q(state=State.AWAITING_REVIEW)), tabs, REVIEW_ORDER, first
    )


def whole_list(actor: Actor) -> JobList:
    tabs = {
        "all": ("All", Q()),
        "moving": ("Under way", Q(state__in=MOVING)),
        "stuck": ("In repair", Q(state__in=IN_REPAIR)),
        "review": ("In review", Q(state=State.AWAITING_REVIEW)),
        "paused": ("Paused", Q(state=State.PAUSED)),
        "done": ("Done", Q(state=State.COMPLETED)),
        "abandoned": ("Abandoned", Q(state=State.ABANDONED)),
    }
    return JobList(JobSet.everything(), tabs, ["-id"])


PAGE_TABS = {
    "all": ("All", tuple(Visibility)),
    "live": ("Live", LIVE),
    "published": ("Published", (Visibility.PUBLISHED,)),
    "unlisted": ("Unlisted", (Visibility.UNLISTED,)),
    "withdrawn": ("Withdrawn", (Visibility.WITHDRAWN,)),
    "unpublished": ("Never live", (Visibility.DRAFT, Visibility.STAGED)),
}
CHANGE_WAITING = Q(page__visibility__in=LIVE, closed_at=None)


def page_list(actor: Actor) -> JobList:
    """List each page as its latest job, so it is searched and selected like the other lists."""
    tabs = {name: (label, Q(page__visibility__in=of)) for name, (label, of) in PAGE_TABS.items()}
    tabs["outdated"] = ("Change waiting", CHANGE_WAITING)
    of_pages = Job.objects.filter(page__site__in=Site.objects.taking_pages())
    jobs = JobSet(of_pages.newest_of_their_pages(), None)
    return JobList(jobs, tabs, ["-page_id"], count_quickly=_count_pages)


def _count_pages(filters: Mapping[str, str]) -> Counter[str] | None:
    which = {f"{name}__name": value for name, value in filters.items()}
    is_a_task = "pipeline" in filters and Pipeline.objects.filter(
        name=filters["pipeline"], is_task=True
    )
    if filters.keys() - {"site", "pipeline"} or is_a_task:
        return None
    found = pages_by("visibility", "has_open_job", site__in=Site.objects.taking_pages(), **which)
    counts = {
        name: sum(number for (visibility, _), number in found.items() if visibility in of)
        for name, (_, of) in PAGE_TABS.items()
    }
    return Counter(counts | {"outdated": sum(found[each, True] for each in LIVE)})


LISTS: dict[str, Callable[[Actor], JobList]] = {
    "queue": repair_list,
    "reviews": review_list,
    "jobs": whole_list,
    "pages": page_list,
}
