"""The vocabulary of a job's life. The values are stored, and scripts match on them."""

from django.db import models


class State(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    RETRY_WAIT = "retry_wait"
    NEEDS_MANUAL_REPAIR = "needs_manual_repair"
    FAILED_TRANSIENT = "failed_transient"
    FAILED_PERMANENT = "failed_permanent"
    AWAITING_REVIEW = "awaiting_review"
    PAUSED = "paused"
    COMPLETED = "completed"
    ABANDONED = "abandoned"


DUE = (State.QUEUED, State.RETRY_WAIT)
MOVING = (*DUE, State.RUNNING)
IN_REPAIR = (State.NEEDS_MANUAL_REPAIR, State.FAILED_TRANSIENT, State.FAILED_PERMANENT)
OPEN = (*MOVING, *IN_REPAIR, State.AWAITING_REVIEW, State.PAUSED)
CLOSED = (State.COMPLETED, State.ABANDONED)


class Stage(models.TextChoices):
    """Editorial status. A pipeline's own gates add `needs_NAME_review`."""

    PROPOSED = "proposed"
    READY_FOR_RESEARCH = "ready_for_research"
    BRIEF_DRAFTED = "brief_drafted"
    DRAFT_READY = "draft_ready"
    NEEDS_SOURCE_REVIEW = "needs_source_review"
    NEEDS_INCLUSIVENESS_REVIEW = "needs_inclusiveness_review"
    NEEDS_READABILITY_REVIEW = "needs_readability_review"
    TECHNICALLY_VALIDATED = "technically_validated"
    APPROVED = "approved"
    PUBLISHED = "published"
    MONITORING = "monitoring"
    BLOCKED = "blocked"
    REJECTED = "rejected"


class Scope(models.TextChoices):
    ONWARD = "onward"
    STEP = "step"
    JOB = "job"


class Priority(models.IntegerChoices):
    LOW = 1
    NORMAL = 2
    HIGH = 3
    URGENT = 4
