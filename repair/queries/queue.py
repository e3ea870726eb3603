"""The lists of jobs: which are on each, whose they are, and which comes first."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet

from jobs.accounts.actors import Actor
from jobs.accounts.models import Team, User
from jobs.accounts.roles import Ability
from jobs.models import Job, Page, Pipeline, Site, State, Visibility
from jobs.models.page import LIVE
from jobs.models.states import IN_REPAIR, MOVING
from jobs.pipelines.bound import current
from jobs.pipelines.gates import gate_named
from jobs.policy.reviewers import may_decide
from repair.queries.counting import JobSet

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
    theirs = Q(owner=user) | Q(owner=None, team__in=Team.objects.filter(members=user))
    return Q(claimed_by=user) | Q(theirs, claimed_by=None)


def awaiting_review() -> QuerySet[Job]:
    return Job.objects.filter(state=State.AWAITING_REVIEW)


def reviewable_by(actor: Actor) -> Q:
    """Return the condition for jobs at any gate but those that name other people."""
    reviewable = Q(state=State.AWAITING_REVIEW) if actor.can(Ability.REVIEW) else Q(pk=None)
    for pipeline in Pipeline.objects.only("current"):
        definition = current(pipeline).definition
        for gate in (gate_named(name, definition) for name in definition.gate):
            if not may_decide(actor, gate):
                reviewable &= ~Q(pipeline=pipeline, step=gate.step_name)
    return reviewable


@dataclass(frozen=True)
class JobList:
    jobs: JobSet
    tabs: Mapping[str, tuple[str, Q]]
    order: Sequence[str]
    first_tab: str = "all"
    count_whole: Callable[[], Counter[str]] | None = None
    """A quicker way to the tabs' counts, for when there is no filter."""


def repair_list(actor: Actor) -> JobList:
    tabs = {
        "mine": ("Mine", belonging_to(actor.user)),
        "unassigned": ("Unassigned", UNASSIGNED),
        "all": ("All", Q()),
    }
    return JobList(JobSet.in_repair(), tabs, ORDER)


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
    return JobList(jobs, tabs, ["-page_id"], count_whole=_count_pages)


def _count_pages() -> Counter[str]:
    pages = Page.objects.filter(site__in=Site.objects.taking_pages())
    found = Counter(dict(pages.values_list("visibility").annotate(n=Count("*"))))
    counts = {name: sum(found[each] for each in of) for name, (_, of) in PAGE_TABS.items()}
    return Counter(counts | {"outdated": Job.objects.filter(CHANGE_WAITING).count()})


LISTS: dict[str, Callable[[Actor], JobList]] = {
    "queue": repair_list,
    "reviews": review_list,
    "jobs": whole_list,
    "pages": page_list,
}
