from collections.abc import Collection, Iterable
from copy import deepcopy
from datetime import datetime, timedelta
from operator import methodcaller
from typing import Any, Self
from uuid import uuid4

from django.conf import settings
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.urls import reverse
from django.utils import timezone
from django_fsm import RETURN_VALUE, FSMField, transition

from jobs.accounts.models import Team
from jobs.content.reported import STEPS_ELSEWHERE, is_task_step
from jobs.models import sets
from jobs.models.history import tracked
from jobs.models.page import Page
from jobs.models.pipeline import Pipeline
from jobs.models.states import CLOSED, DUE, IN_REPAIR, MOVING, OPEN, Priority, Scope, Stage, State

CHANGED_SINCE_BACKUP = "changed_since_backup"
FOR_A_PERSON_TO_DECIDE = ("outcome_unknown", "no_report", CHANGED_SINCE_BACKUP)
CHANGED_IN_PLACE = ("terms", "gates", "waivers", "redo")
# What the engine keeps up. Events record these; history is for what people and rules set.
ENGINE_FIELDS = [
    *("state", "stage", "step", "version", "run", "scope", "stop_after", "failure"),
    *("due_at", "expedited", "waiting_on", "careful", "redo", "stuck_at", "closed_at"),
    *("claimed_by", "claimed_at", "claimed_until", "team", "routed_to"),
    *("correlation_id", "created_at", "task", "rechecks", "source", "state_since", "retries"),
    *("code", "field", "words", "authors", "unseconded"),
    *("parked_at", "planned_under", "blocked", "held", "watched_until", "cluster", "due_on"),
    *("priority_reason", "priority_at", "escalations", "accepted_until", "snoozed_until"),
]


class JobQuerySet(models.QuerySet["Job"]):
    def open(self) -> Self:
        return self.filter(closed_at=None)

    def in_repair(self) -> Self:
        """Keep the jobs of the repair queue. This column has its index, and the state has none."""
        return self.filter(stuck_at__isnull=False)

    def newest(self) -> "Job":
        """Return the job that was opened last. Every page has one, and no other can be open."""
        return self.latest("id")

    def newest_of_their_pages(self) -> Self:
        """Leave out each job whose page has a later one, and would otherwise come twice."""
        later = self.model.objects.filter(page=OuterRef("page"), pk__gt=OuterRef("pk"))
        return self.exclude(Exists(later))


class Job(models.Model):
    """One piece of work on a page.

    Call a transition only on a job from `engine.locks`, inside `engine.transitions.recorded`.
    """

    AUTHORS_UNKNOWN = "?"
    stored: dict[str, object] | None = None
    """Its columns as they were when it was locked, less those that have been saved since."""

    page = models.ForeignKey(Page, models.PROTECT, related_name="jobs")
    pipeline = models.ForeignKey(Pipeline, models.PROTECT, related_name="jobs")
    task = models.ForeignKey(
        Pipeline,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
        help_text="The kind of work on a live page that it is. It runs its page's own steps.",
    )
    correlation_id = models.UUIDField(default=uuid4, editable=False)
    created_at = models.DateTimeField(default=timezone.now)
    source = models.CharField(max_length=200, blank=True, help_text="The import that opened it.")
    closed_at = models.DateTimeField(null=True, blank=True)
    accepted_until = models.DateTimeField(
        null=True, blank=True, help_text="It was abandoned, but had published its work up to then."
    )

    state = FSMField(choices=State, default=State.QUEUED, protected=True)
    state_since = models.DateTimeField(default=timezone.now)
    stage = models.CharField(max_length=80, default=Stage.READY_FOR_RESEARCH)
    step = models.CharField(max_length=60, blank=True, help_text="The step it is at.")
    version = models.PositiveIntegerField(
        default=1, help_text="Raised by each edit, so that forms and workers notice."
    )
    failure = models.ForeignKey(
        "Failure", models.PROTECT, null=True, blank=True, related_name="current_for", db_index=False
    )
    # Copies from the failure and the page, so that lists can count and search with no join.
    code = models.CharField(max_length=60, blank=True)
    field = models.CharField(max_length=100, blank=True)
    words = models.TextField(blank=True, help_text="Case-folded, and only while it has a failure.")
    # While it waits at a gate, the ids of those whose changes no second person has approved.
    authors = models.TextField(blank=True, help_text="Not at this gate.")
    unseconded = models.TextField(blank=True, help_text="Not at any gate.")
    stuck_at = models.DateTimeField(null=True, blank=True)
    parked_at = models.CharField(
        max_length=30, blank=True, help_text="The stage of a proposal that has not run yet."
    )
    planned_under = models.BigIntegerField(
        null=True, blank=True, help_text="The pipeline version that brought it to its wait."
    )
    blocked = models.BooleanField(default=False)
    held = models.BooleanField(default=False, help_text="Imported on hold, for a launch.")
    snoozed_until = models.DateField(null=True, blank=True, help_text="Only while it is paused.")
    watched_until = models.DateTimeField(null=True, blank=True)

    terms = models.JSONField(default=dict, help_text="The contract terms that people have set.")
    gates = models.JSONField(
        default=list,
        help_text="Every gate that has applied to it. A pipeline cannot take one away.",
    )
    waivers = models.JSONField(
        default=list, help_text="Each a code, a field and its value's digest."
    )
    cluster = models.CharField(max_length=300, blank=True)
    due_on = models.DateField(null=True, blank=True)

    run = models.PositiveIntegerField(default=1)
    retries = models.PositiveIntegerField(default=0, help_text="Automatic ones, in all its runs.")
    scope = models.CharField(max_length=10, choices=Scope, default=Scope.ONWARD)
    stop_after = models.CharField(max_length=60, blank=True)
    redo = models.JSONField(default=list, help_text="Steps whose results it does not inherit.")
    rechecks = models.BooleanField(default=False, help_text="It ends by looking at the live page.")
    careful = models.BooleanField(
        default=False, help_text="It lost a worker, so even quick steps go on record first."
    )

    due_at = models.DateTimeField(null=True, blank=True, default=timezone.now)
    expedited = models.BooleanField(default=False, help_text="A person is waiting for this run.")
    waiting_on = models.CharField(
        max_length=60, blank=True, help_text="The dependency that turned it away."
    )

    priority = models.SmallIntegerField(choices=Priority, default=Priority.NORMAL)
    priority_reason = models.TextField(blank=True)
    priority_at = models.DateTimeField(
        null=True, blank=True, help_text="When to work it out again."
    )
    escalations = models.PositiveSmallIntegerField(default=0)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="owned_jobs",
        db_index=False,
    )
    claimed_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="claimed_jobs",
        db_index=False,
    )
    claimed_at = models.DateTimeField(null=True, blank=True)
    claimed_until = models.DateTimeField(null=True, blank=True)
    team = models.ForeignKey(
        Team, models.PROTECT, null=True, blank=True, related_name="jobs", db_index=False
    )
    routed_to = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
    )

    objects = JobQuerySet.as_manager()
    history = tracked(excluded_fields=ENGINE_FIELDS)

    class Meta:
        # Each nullable time mirrors a set of states. SQLite uses a partial index on
        # "IS NOT NULL" for any query, and one on "state IN (...)" for none with parameters.
        constraints = [
            models.UniqueConstraint(
                fields=["page"], condition=Q(closed_at=None), name="one_open_job_per_page"
            ),
            *(
                models.CheckConstraint(
                    name=f"job_{time}_matches_its_state",
                    condition=Q(state__in=states, **{f"{time}__isnull": False})
                    | (~Q(state__in=states) & Q(**{f"{time}__isnull": True})),
                )
                for time, states in [
                    ("due_at", DUE),
                    ("stuck_at", IN_REPAIR),
                    ("closed_at", CLOSED),
                ]
            ),
            models.CheckConstraint(
                name="a_job_in_repair_has_a_failure",
                condition=Q(stuck_at=None) | Q(failure__isnull=False),
            ),
            models.CheckConstraint(
                name="a_blocked_held_or_proposed_job_is_paused",
                condition=Q(state=State.PAUSED) | Q(blocked=False, held=False, parked_at=""),
            ),
        ]
        indexes = [
            models.Index(
                fields=["-expedited", "-priority", "due_at", "id"],
                condition=Q(due_at__isnull=False),
                name="jobs_due",
            ),
            models.Index(
                fields=["-priority", "stuck_at", "id"],
                condition=Q(stuck_at__isnull=False),
                name="jobs_in_repair",
            ),
            models.Index(fields=["state", "id"], name="jobs_by_state"),
            models.Index(fields=["stage", "-priority", "id"], name="jobs_by_stage"),
            models.Index(fields=["stage", "id"], name="newest_of_each_stage"),
            models.Index(
                fields=["pipeline", "step", "code", "field", "stuck_at"],
                condition=Q(stuck_at__isnull=False),
                name="jobs_by_cause",
            ),
            models.Index(
                fields=["state_since", "state", "pipeline"],
                condition=Q(closed_at=None),
                name="open_jobs_by_age",
            ),
            models.Index(fields=["pipeline"], condition=Q(held=True), name="jobs_held"),
            models.Index(fields=["stuck_at"], condition=Q(rechecks=True), name="jobs_of_rechecks"),
            models.Index(fields=["created_at", "pipeline"], name="jobs_by_opening"),
            models.Index(
                fields=["created_at", "pipeline", "retries"],
                condition=Q(retries__gt=0),
                name="jobs_retried",
            ),
            models.Index(fields=["state"], condition=Q(escalations__gt=0), name="jobs_escalated"),
            models.Index(fields=["cluster"], name="jobs_by_cluster"),
            *(
                models.Index(
                    fields=[name], condition=Q(**{f"{name}__isnull": False}), name=f"jobs_by_{name}"
                )
                for name in (
                    *("task", "failure", "owner", "team", "claimed_by"),
                    *("priority_at", "watched_until", "claimed_until", "snoozed_until"),
                )
            ),
        ]

    def __str__(self) -> str:
        return f"Job {self.pk}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Refuse to change a stored job, since that would write no event."""
        if not self._state.adding:
            raise TypeError("Save a job with jobs.engine.transitions.recorded or store.")
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.pk])

    def remember(self) -> None:
        self.stored = stored = vars(self).copy()
        for name in CHANGED_IN_PLACE:
            stored[name] = deepcopy(stored[name]) if stored[name] else stored[name].copy()

    def unsaved(self, columns: Iterable[str]) -> list[str]:
        """Return those of these columns that may differ from the job's row."""
        stored, own = self.stored or {}, vars(self)
        return [name for name in columns if name not in stored or stored[name] != own[name]]

    @property
    def label(self) -> str:
        """The kind of job that it is, in words."""
        return f"{self.task.label} · {self.pipeline.label}" if self.task else self.pipeline.label

    @property
    def is_open(self) -> bool:
        return self.state in OPEN

    @property
    def is_moving(self) -> bool:
        return self.state in MOVING

    @property
    def in_repair(self) -> bool:
        return self.state in IN_REPAIR

    @property
    def is_handed_over(self) -> bool:
        """Whether its claim came by hand-over, which is the only kind that has no time limit."""
        return self.claimed_by_id is not None and self.claimed_until is None

    @property
    def is_scheduled(self) -> bool:
        """Whether it waits for its contract's earliest time to publish, and for nothing else."""
        return self.state == State.RETRY_WAIT and not (self.failure_id or self.waiting_on)

    @property
    def waits_to_publish(self) -> bool:
        """Whether it has passed its checks, so that any change must send it through them again."""
        return self.state == State.AWAITING_REVIEW or self.is_scheduled

    @property
    def is_being_written(self) -> bool:
        return self.parked_at not in ("", Stage.PROPOSED)

    @property
    def awaits_decision(self) -> bool:
        """Whether a person must ask for a new run, as it would repeat or undo an unseen write."""
        return self.failure is not None and self.failure.code in FOR_A_PERSON_TO_DECIDE

    @property
    def ticket(self) -> str:
        """The name of this run, for a system that will report on it."""
        return "-".join(map(str, filter(None, [self.pk, self.run, self.page.revision_floor])))

    def copy_for_lists(self) -> None:
        failure, page = self.failure, self.page
        self.code, self.field = (failure.code, failure.field) if failure else ("", "")
        texts = (page.title, page.key, page.path, failure.message) if failure else ()
        self.words = "\n".join(texts).casefold()
        if self.state != State.AWAITING_REVIEW:
            self.authors = self.unseconded = ""

    def may_run(self) -> bool:
        return not self.blocked and self.parked_at != Stage.PROPOSED

    @transition(state, source=DUE, target=State.RUNNING)
    def start(self) -> None:
        self.due_at, self.waiting_on, self.failure = None, "", None

    @transition(state, source=State.RUNNING, target=State.QUEUED)
    def hand_back(self) -> None:
        """Return to the queue between two steps, in the same run."""
        self.due_at = timezone.now()

    @transition(state, source=State.RUNNING, target=State.RETRY_WAIT)
    def wait(self, until: datetime, dependency: str = "") -> None:
        self.due_at, self.waiting_on = until, dependency
        self.planned_under = self.pipeline.current_id

    @transition(state, source=State.RUNNING, target=RETURN_VALUE(*IN_REPAIR))
    def fail(self, lane: State) -> State:
        self.stuck_at = timezone.now()
        return lane

    @transition(state, source=State.RUNNING, target=State.AWAITING_REVIEW)
    def await_review(self) -> None:
        """Stop at a gate.

        A claim ends here, since whoever has to make changes next is not known yet. It is known
        for a job that was handed over.
        """
        self.planned_under = self.pipeline.current_id
        if not self.is_handed_over:
            self.drop_claim()
        self.stop_after = ""

    @transition(
        state, source=[State.AWAITING_REVIEW, State.RETRY_WAIT, State.PAUSED], target=State.QUEUED
    )
    def go_on(self, *, expedited: bool = False) -> None:
        """Queue the job again, in the same run.

        It is the worker that decides whether the wait is over.
        """
        self.due_at, self.expedited = timezone.now(), expedited

    @transition(state, source=State.AWAITING_REVIEW, target=State.NEEDS_MANUAL_REPAIR)
    def send_back(self) -> None:
        self.stuck_at = timezone.now()

    @transition(state, source=OPEN, target=State.QUEUED, conditions=[methodcaller("may_run")])
    def rerun(self, scope: Scope = Scope.ONWARD, *, expedited: bool = False) -> None:
        """Begin a new run, with a fresh retry budget."""
        self._leave_lane()
        self.run += not self.parked_at  # A proposal's first run is still to come.
        self.parked_at, self.held = "", False
        ours = not (is_task_step(self.step) or self.step in STEPS_ELSEWHERE)
        self.scope, self.stop_after = scope, self.step if scope == Scope.STEP and ours else ""
        self.due_at, self.expedited, self.failure = timezone.now(), expedited, None

    @transition(state, source=[s for s in OPEN if s != State.PAUSED], target=State.PAUSED)
    def pause(self, *, for_launch: bool = False) -> None:
        self._leave_lane()
        self.held = for_launch

    @transition(state, source=State.PAUSED, target=RETURN_VALUE(*IN_REPAIR))
    def wake(self, lane: State) -> State:
        self.stuck_at = timezone.now()
        return lane

    @transition(state, source=State.RUNNING, target=State.COMPLETED)
    def complete(self, watch_days: int = 0) -> None:
        self._close()
        self.step, self.failure = "", None
        self.watched_until = sets.now() + timedelta(days=watch_days) if watch_days else None

    @transition(state, source=State.QUEUED, target=State.COMPLETED)
    def adopt(self) -> None:
        """Complete the job at once: its page is on the site already, so there is nothing to run."""
        self._close()
        self.step = ""

    @transition(
        state, source=OPEN, target=RETURN_VALUE(*IN_REPAIR), conditions=[methodcaller("may_run")]
    )
    def fail_elsewhere(self, lane: State) -> State:
        self._leave_lane()
        self.stuck_at, self.held, self.parked_at = timezone.now(), False, ""
        return lane

    @transition(state, source=OPEN, target=State.RETRY_WAIT, conditions=[methodcaller("may_run")])
    def retry_elsewhere(self, until: datetime) -> None:
        """Wait to ask for the failed task again. The tasks before it are not repeated."""
        self._leave_lane()
        self.due_at, self.expedited = until, False
        self.scope = Scope.ONWARD if self.scope == Scope.JOB else self.scope

    @transition(state, source=OPEN, target=State.COMPLETED)
    def succeed_elsewhere(self) -> None:
        self._close()
        self.step, self.failure = "", None

    @transition(state, source=State.QUEUED, target=State.NEEDS_MANUAL_REPAIR)
    def open_on_fault(self) -> None:
        """Begin the job in repair, with a person, since its live page was found faulty."""
        self._leave_lane()
        self.stuck_at = timezone.now()

    @transition(state, source=IN_REPAIR, target=State.COMPLETED)
    def close_without_fault(self) -> None:
        """Complete the job.

        What was found has gone or was dismissed, and nothing is left to publish.
        """
        self._close()
        self.step, self.failure = "", None

    @transition(state, source=OPEN, target=State.ABANDONED)
    def abandon(self) -> None:
        self._close()

    def drop_claim(self) -> None:
        self.claimed_by = self.claimed_at = self.claimed_until = None

    def _leave_lane(self) -> None:
        self.due_at, self.stuck_at, self.waiting_on = None, None, ""
        self.snoozed_until = None

    def _close(self) -> None:
        self._leave_lane()
        self.drop_claim()
        self.closed_at = sets.now()
        self.blocked, self.held, self.parked_at, self.priority_at = False, False, "", None


def newest_job_of(page_id: int) -> Job:
    [job] = sets.of_page(page_id, Job, _newest)
    return job


def _newest(pages: Collection[int]) -> models.QuerySet[Job]:
    return Job.objects.filter(page__in=pages).newest_of_their_pages()
