"""What a batch can do to each job. An operation's fields are its arguments; a refusal is a skip."""

from itertools import chain
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.fields import VISIBILITY, default_label, is_internal, unix_lines
from jobs.engine.locks import lock_job
from jobs.engine.opening import job_to_be
from jobs.engine.preview import preview
from jobs.errors import Refusal, did_you_mean
from jobs.models import Batch, BatchItem, Job, Scope, State, Visibility
from jobs.pipelines import templates
from jobs.pipelines.base_schema import FieldName, GateName, Line, PriorityName, Table
from jobs.pipelines.bound import current, step_label
from jobs.pipelines.explain import parse
from jobs.pipelines.gates import step_name_of
from jobs.pipelines.schema import Template
from jobs.planning.plan import Plan
from jobs.sdk import StepError
from jobs.values import Fields, Value, as_text, stored_as
from repair.actions.abandon import abandon
from repair.actions.base import begin_change
from repair.actions.hide import is_being_restored, restore, unlist, withdraw
from repair.actions.make_canonical import make_canonical
from repair.actions.overrides import as_typed, cleaned
from repair.actions.pause import pause
from repair.actions.repair import edit_and_run, repair
from repair.actions.resume import resume
from repair.actions.revise import revise
from repair.actions.roll_back import roll_back
from repair.actions.set_contract import change_terms
from repair.actions.settle import Side, is_in_hand, settle
from repair.actions.settle_gone import Fate, settle_gone
from repair.actions.waive import waive
from repair.batches import effects, sampling, undoing
from repair.batches.rereading import reread

ScopeName = Annotated[Scope, Field(strict=False)]
JobNumber = Annotated[str, Field(pattern=r"^[1-9][0-9]{0,17}$")]
LONGEST_QUOTED = 200


class Operation(Table):
    name: ClassVar[str]
    label: ClassVar[str]
    runs: ClassVar[bool] = True
    """It starts jobs, so the preview tries their checks and the batch watches how they end."""
    hides: ClassVar[bool] = False
    """Its result is the site's answer."""
    needs_a_change: ClassVar[bool] = False
    """It skips a page that would come out as it is."""
    writes_last: ClassVar[bool] = False
    """On an open job it refuses before it writes, so that many can be saved at once."""
    prepares: ClassVar[bool] = False
    chunk: ClassVar[int] = 16
    """About as many jobs as it changes in the time for which a batch holds its locks."""
    ability: ClassVar[Ability] = Ability.REPAIR

    def prepare(self, actor: Actor, job: Job) -> Value:
        """Do what takes rendering, before the job is locked. Its item gets the result."""
        raise NotImplementedError

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        """Act on a locked job. Return the job that was changed, which may be a new one."""
        raise NotImplementedError

    def apply_to(self, item: BatchItem, actor: Actor, job: Job, reason: str) -> Job:
        """Do the same, for an operation that needs what its item has noted of the job."""
        return self.apply(actor, job, reason)

    def caveat(self, job: Job, *, ahead: bool) -> str:
        """Say what the job's result does not: `ahead` of it in the preview, or once it is known."""
        return ""

    def __str__(self) -> str:
        return self.label


class Rerun(Operation):
    name, label = "rerun", "Re-run"
    scope: ScopeName = Scope.ONWARD

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        if job.is_moving:
            raise Refusal("This job is under way already.")
        if job.state == State.PAUSED and job.may_run():
            raise Refusal("This job is paused. Resume it instead.")
        return repair(actor, job, rerun=self.scope, reason=reason)

    def caveat(self, job: Job, *, ahead: bool) -> str:
        return if_withdrawn(job)

    def __str__(self) -> str:
        ways = {Scope.STEP: " as far as the step that failed", Scope.JOB: " from the start"}
        return self.label + ways.get(self.scope, "")


class Editing(Operation):
    """It sets overrides and re-runs. A paused job stays paused."""

    ONLY_SAVED: ClassVar[str] = "The job is paused, so the edit is only saved."
    rerun: ScopeName | None = Scope.ONWARD

    def caveat(self, job: Job, *, ahead: bool) -> str:
        return self.ONLY_SAVED if ahead and job.state == State.PAUSED else if_withdrawn(job)

    def _scope(self, job: Job) -> Scope | None:
        return None if job.state == State.PAUSED else self.rerun


class Edit(Editing):
    name, label, writes_last, prepares = "edit", "Edit a field", True, True
    chunk = 40
    field: FieldName
    value: str | None = None
    template: Template | None = None
    find: Annotated[str, Field(min_length=1)] | None = None
    replace: str = ""
    reset: bool = False

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        ways = [self.value, self.template, self.find, self.reset or None]
        if sum(way is not None for way in ways) != 1:
            raise ValueError("must have exactly one of value, template, find and reset")
        if self.replace and self.find is None:
            raise ValueError("has a replace, but nothing to find")
        return self

    def prepare(self, actor: Actor, job: Job) -> Fields:
        check_can_be_opened(job)
        plan = Plan.load(job if job.is_open else job_to_be(job.page, job.pipeline))
        if self.reset and self.field not in plan.overrides:
            raise Refusal("Nobody has edited this field.")
        return {} if self.reset else {self.field: self._value(plan)}

    def apply_to(self, item: BatchItem, actor: Actor, job: Job, reason: str) -> Job:
        rerun, resets = self._scope(job), [self.field] if self.reset else []
        begin_change(job := _opened(actor, job, reason), actor)
        return edit_and_run(actor, job, item.prepared, resets, rerun, reason)

    def _value(self, plan: Plan) -> Value:
        drafted = plan.fields() if plan.latest else preview(plan).fields
        fields = {name: value for name, value in drafted.items() if not is_internal(name)}
        old, new = fields.get(self.field), self.value
        if self.template is not None:
            slugs = plan.pipeline.definition.slug_rules
            try:
                new = templates.render(self.field, self.template, fields | slugs)
            except StepError as error:
                raise Refusal(str(error)) from error
        elif self.find is not None:
            new = self._replaced(plan, old, unix_lines(self.find))
        if cleaned(plan, self.field, new) == old:
            if self.field == "path" and as_text(new).strip("/") != as_text(old).strip("/"):
                made = f"{plan.job.page.site} would make {new} into {plan.address_of(drafted)}"
                raise Refusal(f"{made}, which is this page's address already.")
            raise Refusal("The field has that value already.")
        return new

    def _replaced(self, plan: Plan, old: Value, find: str) -> Value:
        """Replace the text to find in a value. A list stays a list."""
        if not any(find in as_text(part) for part in (old if isinstance(old, list) else [old])):
            cleaned(plan, self.field, "/")  # A field that does not exist is the better reason.
            raise Refusal("The field does not have the text to find.")
        if isinstance(old, list):
            return [p.replace(find, self.replace) if isinstance(p, str) else p for p in old]
        return as_text(old).replace(find, self.replace)

    def __str__(self) -> str:
        label = default_label(self.field)
        if self.reset:
            return f"Reset {label}"
        if self.find is not None:
            return f"Replace {_quoted(self.find)} with {_quoted(self.replace)} in {label}"
        return f"Set {label} to {_quoted(self.template or self.value or '')}"


class EditEach(Editing):
    name, label = "edit_each", "Give each job its own values"
    values: Annotated[
        dict[JobNumber, Annotated[dict[FieldName, Any], Field(min_length=1)]], Field(min_length=1)
    ]
    seen: dict[JobNumber, str] = {}
    """Each job's stamp when its values were typed. One that has changed since is skipped."""

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        if self.seen.get(str(job.pk)) not in (None, stamp_of(job)):
            raise Refusal("Someone changed this job after its values were typed.")
        given, rerun = self.values[str(job.pk)], self._scope(job)
        job = _opened(actor, job, reason)
        plan = Plan.load(job)
        values = {name: as_typed(plan, name, value) for name, value in given.items()}
        return repair(actor, job, values=values, rerun=rerun, reason=reason)

    def __str__(self) -> str:
        labels = [
            default_label(n) for n in dict.fromkeys(chain.from_iterable(self.values.values()))
        ]
        return f"Set {', '.join(labels[:4])}{', …' if labels[4:] else ''} for each job"


class Waive(Operation):
    name, label = "waive", "Waive the check that each failed"

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        if not (job.failure and job.in_repair):
            raise Refusal("This job has not stopped on a check.")
        return waive(actor, job, code=job.failure.code, field=job.failure.field, reason=reason)


class Resume(Operation):
    name, label = "resume", "Resume or launch"

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        if job.is_being_written:
            raise Refusal("Someone is still writing this page.")
        return resume(actor, job, reason=reason)


class RollOut(Operation):
    name, label = "roll_out", "Roll out the current version of the pipeline"
    needs_a_change = True

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        if job.is_open:
            raise Refusal("The page has an open job. Let that finish first.")
        return repair(actor, self._open(actor, job, reason), reason=reason)

    def _open(self, actor: Actor, job: Job, reason: str) -> Job:
        """Open a job that works out afresh whatever costs nothing, as today's Mendery does it."""
        free = {step.name for step in current(job.pipeline).steps if step.quick}
        redo = tuple(name for name in ("fill", "draft", "enrich") if name in free)
        return reread(actor, _opened(actor, job, reason, redo))


class RefreshLinks(RollOut):
    name, label = "refresh_links", "Refresh the links"

    def _open(self, actor: Actor, job: Job, reason: str) -> Job:
        return _opened(actor, job, reason, ("link",))


class RollBack(Operation):
    name, label = "roll_back", "Roll back to the content before"

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        return roll_back(actor, _opened(actor, job, reason), reason=reason)


class Hiding(Operation):
    runs, hides = False, True

    def caveat(self, job: Job, *, ahead: bool) -> str:
        return undoing.CALLED_OFF if ahead and is_being_restored(job) else ""


class Unlist(Hiding):
    name, label = "unlist", "Unlist"

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        return unlist(actor, job, reason=reason)


class Withdraw(Hiding):
    name, label = "withdraw", "Withdraw"

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        return withdraw(actor, job, reason=reason)


class Restore(Operation):
    name, label = "restore", "Restore"

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        return restore(actor, job, reason=reason)

    def caveat(self, job: Job, *, ahead: bool) -> str:
        return undoing.of_lost_links(job.page)


class MakeCanonical(Operation):
    name, label = "make_canonical", "Publish duplicates unlisted, naming the original"

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        return make_canonical(actor, job, reason=reason)


class KeepOurs(Operation):
    name, label, runs = "keep_ours", "Keep the corrections that differ from the source", False
    field: FieldName | None = None

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        return settle(actor, job, winner=Side.OURS, field=self.field or "", reason=reason)


class TakeSource(Operation):
    name, label = "take_source", "Take the source's values in the place of corrections"
    field: FieldName | None = None

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        return settle(actor, job, winner=Side.SOURCE, field=self.field or "", reason=reason)

    def caveat(self, job: Job, *, ahead: bool) -> str:
        return (
            "Its job waits for a person, so this is only saved."
            if is_in_hand(job)
            else if_withdrawn(job)
        )


class KeepGone(Operation):
    name, label, runs = "keep_gone", "Keep the pages as they are, whatever their source says", False

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        return settle_gone(actor, job, fate=Fate.KEEP, reason=reason)


class RestoreReturned(Operation):
    name, label = "restore_returned", "Restore the pages whose rows are back"

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        return settle_gone(actor, job, fate=Fate.RESTORE, reason=reason)


class Undo(Operation):
    name, label, prepares = "undo", "Undo a batch", True

    batch: int
    take_back: bool = False

    def reaches_readers(self, job: Job) -> bool:
        """Say whether it undoes the batch on this page even once that is published."""
        restored = effects.restores_of(self.batch).filter(job__page=job.page_id)
        return self.take_back or restored.exists()

    def prepare(self, actor: Actor, job: Job) -> bool:
        return self.take_back and undoing.a_run_takes_it_back(actor, job, self.batch)

    def apply_to(self, item: BatchItem, actor: Actor, job: Job, reason: str) -> Job:
        return undoing.undo_on(
            actor, job, self.batch, take_back=self.take_back, by_a_run=item.prepared, reason=reason
        )

    def caveat(self, job: Job, *, ahead: bool) -> str:
        return undoing.what_is_left(job.page, self.batch, withdrawing=ahead and self.take_back)

    def __str__(self) -> str:
        if self.take_back:
            return f"Undo batch {self.batch}, and take back what it published"
        return f"Undo batch {self.batch}"


class Approve(Operation):
    name, label, ability = "approve", "Approve by sample", Ability.REVIEW
    gates: list[GateName] = []
    """Those of the pipeline that the reviewer may pass by sample, unless they name fewer."""
    ticked: dict[GateName, list[Line]] = {}

    def apply_to(self, item: BatchItem, actor: Actor, job: Job, reason: str) -> Job:
        return sampling.approve(actor, job, item, gates=self.gates, ticked=self.ticked, note=reason)

    def __str__(self) -> str:
        labels = (step_label(step_name_of(gate)).lower() for gate in self.gates)
        return f"{self.label}: {', '.join(labels)}"


class Assign(Operation):
    name, label, runs, writes_last = "assign", "Assign", False, True
    chunk = 125
    to: Line

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        begin_change(job, actor)
        return change_terms(actor, job, {"owner": self.to}, reason)

    def __str__(self) -> str:
        return f"Assign to {self.to or 'nobody'}"


class Prioritise(Operation):
    name, label, runs, writes_last = "prioritise", "Set the priority", False, True
    chunk = 125
    priority: PriorityName

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        begin_change(job, actor)
        return change_terms(actor, job, {"priority": self.priority}, reason)

    def __str__(self) -> str:
        return f"{self.label} to {self.priority}"


class Pause(Operation):
    name, label, runs = "pause", "Pause", False

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        return pause(actor, job, reason=reason)


class Abandon(Operation):
    name, label, runs = "abandon", "Abandon", False

    keep_source: bool = False

    def apply(self, actor: Actor, job: Job, reason: str) -> Job:
        return abandon(actor, job, reason=reason, keep_source=self.keep_source)

    def __str__(self) -> str:
        return "Abandon, and keep what was imported" if self.keep_source else self.label


ON_JOBS: list[type[Operation]] = [
    *(Rerun, Edit, Waive, MakeCanonical, Resume),
    *(Assign, Prioritise, Pause, Abandon),
]
ON_TASKS = [operation for operation in ON_JOBS if operation not in (Waive, MakeCanonical)]
ON_PAGES: list[type[Operation]] = [Edit, RollOut, RefreshLinks, RollBack, Unlist, Withdraw, Restore]
OFFERED = list(dict.fromkeys([*ON_JOBS, *ON_PAGES]))
OPERATIONS: dict[str, type[Operation]] = {operation.name: operation for operation in OFFERED} | {
    each.name: each
    for each in (Undo, EditEach, Approve, KeepOurs, TakeSource, KeepGone, RestoreReturned)
}


def operation_named(name: str, arguments: Fields) -> Operation:
    if name not in OPERATIONS:
        raise Refusal(f"A batch cannot “{name}”.{did_you_mean(name, OPERATIONS, cutoff=0)}")
    return parse(OPERATIONS[name], stored_as(arguments, "An argument"), name)


def ability_for(name: str) -> Ability:
    return OPERATIONS.get(name, Operation).ability


def operation_of(batch: Batch) -> Operation:
    return operation_named(batch.action, batch.arguments)


def if_withdrawn(job: Job) -> str:
    if job.page.visibility != Visibility.WITHDRAWN:
        return ""
    is_kept_off = job.page.overrides.filter(field=VISIBILITY, value=Visibility.WITHDRAWN).exists()
    return "The page stays withdrawn until someone restores it." if is_kept_off else ""


def stamp_of(job: Job) -> str:
    """Return what changes when a person or an import changes a job, or it runs again."""
    return f"{job.version}.{job.run}"


def check_can_be_opened(job: Job) -> None:
    if not (job.is_open or job.page.is_live):
        elsewhere = current(job.pipeline).site.runs_elsewhere
        raise Refusal(f"This job is closed{'' if elsewhere else ', and its page is not live'}.")


def _opened(actor: Actor, job: Job, reason: str, redo: tuple[str, ...] = ()) -> Job:
    """Return the job if it is open. A live page whose job is done gets a new one."""
    check_can_be_opened(job)
    return job if job.is_open else lock_job(revise(actor, job, reason=reason, redo=redo))


def _quoted(text: str) -> str:
    return f"“{text[:LONGEST_QUOTED]}{'…' if len(text) > LONGEST_QUOTED else ''}”"
