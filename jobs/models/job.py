from datetime import datetime
from uuid import uuid4

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django_fsm import RETURN_VALUE, FSMField, transition

from jobs.models.history import tracked
from jobs.models.page import Page
from jobs.models.pipeline import Pipeline
from jobs.models.states import CLOSED, DUE, IN_REPAIR, MOVING, OPEN, Priority, Scope, Stage, State

# What the engine keeps up. Events record these; history is for the fields that people edit.
ENGINE_FIELDS = [
    *("state", "stage", "step", "version", "run", "scope", "stop_after", "failure"),
    *("due_at", "expedited", "waiting_on", "careful", "stuck_at", "closed_at"),
    *("claimed_by", "claimed_at", "correlation_id", "created_at"),
]


class Job(models.Model):
    """One piece of work on a page.

    Call a transition only on a job from `engine.locks`, inside `engine.moves.recorded`.
    """

    page = models.ForeignKey(Page, models.PROTECT, related_name="jobs")
    pipeline = models.ForeignKey(Pipeline, models.PROTECT, related_name="jobs")
    correlation_id = models.UUIDField(default=uuid4, editable=False)
    created_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True, blank=True)

    state = FSMField(choices=State, default=State.QUEUED, protected=True)
    stage = models.CharField(max_length=80, default=Stage.READY_FOR_RESEARCH)
    step = models.CharField(max_length=60, blank=True, help_text="The step it is at.")
    version = models.PositiveIntegerField(
        default=1, help_text="Raised by each edit, so that forms and workers notice."
    )
    failure = models.ForeignKey(
        "Failure", models.PROTECT, null=True, blank=True, related_name="current_for"
    )
    stuck_at = models.DateTimeField(null=True, blank=True)

    run = models.PositiveIntegerField(default=1)
    scope = models.CharField(max_length=10, choices=Scope, default=Scope.ONWARD)
    stop_after = models.CharField(max_length=60, blank=True)
    careful = models.BooleanField(
        default=False, help_text="It lost a worker, so even quick steps go on record first."
    )

    due_at = models.DateTimeField(null=True, blank=True, default=timezone.now)
    expedited = models.BooleanField(default=False, help_text="A person is waiting for this run.")
    waiting_on = models.CharField(
        max_length=60, blank=True, help_text="The dependency that turned it away."
    )

    priority = models.SmallIntegerField(choices=Priority, default=Priority.NORMAL)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="owned_jobs"
    )
    claimed_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="claimed_jobs"
    )
    claimed_at = models.DateTimeField(null=True, blank=True)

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
            models.Index(fields=["state"], name="jobs_by_state"),
        ]

    def __str__(self) -> str:
        return f"Job {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.pk])

    @property
    def is_open(self) -> bool:
        return self.state in OPEN

    @property
    def is_moving(self) -> bool:
        return self.state in MOVING

    @property
    def in_repair(self) -> bool:
        return self.state in IN_REPAIR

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

    @transition(state, source=State.RUNNING, target=RETURN_VALUE(*IN_REPAIR))
    def fail(self, lane: State) -> State:
        self.stuck_at = timezone.now()
        return lane

    @transition(state, source=OPEN, target=State.QUEUED)
    def rerun(self, scope: Scope = Scope.ONWARD, *, expedited: bool = False) -> None:
        """Begin a new run, with a fresh retry budget."""
        self._leave_lane()
        self.run += 1
        self.scope, self.stop_after = scope, self.step if scope == Scope.STEP else ""
        self.due_at, self.expedited, self.failure = timezone.now(), expedited, None

    @transition(state, source=[s for s in OPEN if s != State.PAUSED], target=State.PAUSED)
    def pause(self) -> None:
        self._leave_lane()

    @transition(state, source=State.RUNNING, target=State.COMPLETED)
    def complete(self) -> None:
        self._close()
        self.step, self.failure = "", None

    @transition(state, source=OPEN, target=State.ABANDONED)
    def abandon(self) -> None:
        self._close()

    def _leave_lane(self) -> None:
        self.due_at, self.stuck_at, self.waiting_on = None, None, ""

    def _close(self) -> None:
        self._leave_lane()
        self.closed_at, self.claimed_by, self.claimed_at = timezone.now(), None, None
