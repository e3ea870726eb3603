"""A job's attempts and events as one story, newest first."""

from dataclasses import dataclass, field
from datetime import datetime

from jobs.content.fields import TASK, is_internal
from jobs.content.reported import HAND_BACK, is_task_step
from jobs.models import Action, Attempt, Event, Failure, Outcome
from jobs.models.blob import unpack
from jobs.models.event import changes_between
from jobs.pipelines.bound import step_label
from jobs.pipelines.gates import is_gate_step
from jobs.planning.plan import Plan
from jobs.values import Fields, Value

# The attempts beside them already tell these. At a gate it is the other way round.
UNTOLD = (Action.STARTED, Action.HANDED_BACK, Action.FAILED, Action.RESCUED)


@dataclass
class Told:
    """One attempt, with its values."""

    attempt: Attempt
    label: str
    input: list[tuple[str, Value]]
    output: list[tuple[str, Value]]
    """Pairs, since a template would take a field named "items" for the method."""
    failure: Failure | None
    traceback: str
    changed: list[str] | None
    """The labels of the inputs that differ from those of the step's attempt before, if any."""


@dataclass
class Entry:
    at: datetime
    event: Event | None = None
    attempts: list[Told] = field(default_factory=list)
    repeats_reason: bool = False

    @property
    def outcome(self) -> str:
        return self.attempts[0].attempt.outcome


def timeline_of(plan: Plan) -> list[Entry]:
    untold = (*UNTOLD, Action.WAITING) if plan.task else UNTOLD
    told_events = plan.job.events.exclude(action__in=untold).order_by("id")
    events = (Entry(event.at, event) for event in told_events)
    attempts = (
        Entry(told.attempt.started_at, attempts=[told])
        for told in _attempts(plan)
        if not is_gate_step(told.attempt.step) and (told.failure or told.attempt.step != HAND_BACK)
    )
    entries: list[Entry] = []
    for entry in sorted([*events, *attempts], key=lambda entry: entry.at):
        last = entries[-1] if entries else None
        if last and _passed_together(last, entry):
            last.attempts += entry.attempts
            continue
        if last and last.event and last.event.action == Action.GATES_CHANGED and entries[1:]:
            last = entries[-2]  # An edit to a sensitive field adds a gate before its re-run.
        if last and last.event and entry.event and entry.event.action == Action.RERUN:
            said = (last.event.action, last.event.actor, last.event.reason)
            entry.repeats_reason = said == (Action.EDITED, entry.event.actor, entry.event.reason)
        entries.append(entry)
    return entries[::-1]


def _passed_together(first: Entry, second: Entry) -> bool:
    if not (first.attempts and second.attempts):
        return False
    same_run = first.attempts[0].attempt.run == second.attempts[0].attempt.run
    return same_run and first.outcome == second.outcome == Outcome.SUCCEEDED


def _attempts(plan: Plan) -> list[Told]:
    attempts = list(plan.job.attempts.select_related("failure", "pipeline_version").order_by("id"))
    failures: list[Failure | None] = [getattr(attempt, "failure", None) for attempt in attempts]
    packed = (
        (attempt.input, attempt.output, failure.attachments if failure else {})
        for attempt, failure in zip(attempts, failures, strict=True)
    )
    values = iter(unpack(*(mapping for three in packed for mapping in three)))
    told, last_input = [], dict[str, Fields]()
    for attempt, failure in zip(attempts, failures, strict=True):
        given, output, attachments = next(values), next(values), next(values)
        changed = None
        if attempt.step in last_input and not is_task_step(attempt.step):  # Theirs are not known.
            names = (change["field"] for change in changes_between(last_input[attempt.step], given))
            changed = [plan.label_of(name) for name in names if not is_internal(name)]
        last_input[attempt.step] = given
        label, traceback = step_label(attempt.step), attachments.get("traceback", "")
        given = {name: value for name, value in given.items() if name != TASK}
        pairs = sorted(given.items()), sorted(output.items())
        told.append(Told(attempt, label, *pairs, failure, traceback, changed))
    return told
