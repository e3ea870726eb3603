"""A job's three layers of fields, and the rule that says which steps must run."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Self

from django.db.models import F, Max, Q, QuerySet

from jobs.content.checks import ALWAYS_REQUIRED
from jobs.content.fields import (
    CLUSTER,
    FAULT,
    LINK_TARGETS,
    PASSAGES,
    PLACE,
    PURPOSE,
    REFERENCES,
    WAIVERS,
    is_internal,
)
from jobs.content.publicity import MARKS, Publicity, publicity_of
from jobs.content.rendering import render
from jobs.content.reported import Chain, Task
from jobs.models import Attempt, Decision, Job, Outcome, Override, Review, Scope, State, sets
from jobs.models.blob import unpack
from jobs.models.override import overrides_of
from jobs.pipelines.bound import BoundPipeline, BoundStep
from jobs.pipelines.contract_schema import Contract
from jobs.pipelines.gates import EVERYTHING, SENSITIVE, Gate
from jobs.pipelines.schema import PipelineDefinition
from jobs.pipelines.style import style_of
from jobs.planning import fingerprints, work
from jobs.planning.contract import contract_of, pipeline_of, purpose_of
from jobs.sdk import Content
from jobs.sdk.context import Host, StepContext
from jobs.sdk.steps import fields_read
from jobs.values import Fields, Value, as_text, digest, is_blank


@dataclass(frozen=True)
class Inputs:
    """All that a step can see. Its fingerprint covers all but what it only consults."""

    fields: Fields
    beneath: Fields
    settings: Fields
    consulted: Fields

    @property
    def seen(self) -> Fields:
        return {**self.consulted, **self.fields}

    @property
    def whole(self) -> list[Fields]:
        return [self.fields, self.beneath, self.settings]

    @cached_property
    def fingerprint(self) -> str:
        return fingerprints.fingerprint(self.whole)


@dataclass
class Plan:
    job: Job
    pipeline: BoundPipeline
    source: dict[str, Value]
    overrides: dict[str, Override]
    latest: dict[str, Attempt]
    outputs: dict[str, Fields]
    contract: Contract
    reviews: dict[str, Review]
    """The page's latest at each gate, in this job or in accepted work."""

    @classmethod
    def load(cls, job: Job) -> Self:
        [plan] = cls.load_all([job])
        return plan

    @classmethod
    def load_all(cls, jobs: Sequence[Job]) -> list[Self]:
        """Load the plans of several jobs in a few queries.

        Each step's latest attempt is the job's own, or else an accepted one of a job before it.
        An abandoned job reads as it was left, with the work that it set aside.
        """
        with sets.together([job.page_id for job in jobs]) if jobs[1:] else nullcontext():
            loaded = [(job, _latest_attempts(job), overrides_of(job.page_id)) for job in jobs]
        packed = [[job.page.source, *_outputs(job, latest)] for job, latest, _ in loaded]
        unpacked = iter(unpack(*(each for own in packed for each in own)))
        return [
            cls._of(*rows, *islice(unpacked, len(own)))
            for rows, own in zip(loaded, packed, strict=True)
        ]

    @classmethod
    def _of(
        cls,
        job: Job,
        latest: dict[str, Attempt],
        stored: list[Override],
        source: dict[str, Value],
        *outputs: Fields,
    ) -> Self:
        pipeline, overrides = pipeline_of(job), {each.field: each for each in stored}
        if job.state == State.ABANDONED:
            source, overrides = work.as_left_by(job, source, overrides)
        elif faults := _lacking_its_row(job, pipeline):
            source[FAULT] = [*source.get(FAULT, []), *faults]
        by_step: dict[str, Fields] = dict(zip(latest, outputs, strict=True))
        contract = contract_of(job)
        decided = work.reviews_for(job).filter(gate__in=contract.gates) if contract.gates else []
        reviews = {review.gate: review for review in decided}
        return cls(job, pipeline, source, overrides, latest, by_step, contract, reviews)

    @cached_property
    def task(self) -> Task | None:
        """The task that the job stands at, if its pipeline runs elsewhere."""
        return Task.of(self.source)

    @property
    def chain(self) -> Chain | None:
        return self.task.chain if self.task else None

    def label_of(self, name: str) -> str:
        return label_of(name, self.pipeline.definition, self.task)

    def note(self, attempt: Attempt, outputs: Fields) -> None:
        self.latest[attempt.step] = attempt
        if not _keeps_last_text(self.pipeline.step_named(attempt.step), attempt, outputs):
            self.outputs[attempt.step] = outputs

    def beneath(self, before: BoundStep | None = None) -> dict[str, Value]:
        """Return the source under the outputs of every step, or of those before the one given."""
        fields, waivable = dict(self.source), self.pipeline.definition.may_waive
        seen = self.overrides.values(), self.job.page.source_digest
        if faults := [fault for fault in fields.pop(FAULT, []) if not _mended(fault, *seen)]:
            fields[FAULT] = faults
        if waivers := [waiver for waiver in self.job.waivers if waiver[0] in waivable]:
            fields[WAIVERS] = waivers
        terms = {
            LINK_TARGETS: self.contract.link_targets,
            CLUSTER: self.contract.cluster,
            REFERENCES: self.contract.references,
            PURPOSE: purpose_of(self.job, self.contract),
            PASSAGES: self.pipeline.definition.passages.texts,
        }
        fields |= {name: term for name, term in terms.items() if term}
        fields |= self.pipeline.definition.slug_rules
        for step in self.pipeline.steps:
            if step is before:
                break
            if self.outputs.get(step.name):
                fields |= self._written_by(step)
        # With no override, a live page stays where it is.
        place = self.overrides[PLACE].value if PLACE in self.overrides else self.job.page.path
        if before is None and place:
            fields["path"] = place
        return fields

    def fields(self) -> dict[str, Value]:
        """Return the values in force: the source, then the outputs, then the overrides."""
        return self.beneath() | self._overridden()

    def publicity(self) -> Publicity:
        """Return what the page's own fields say on whether it is public.

        A person's correction of a mark answers the mark that they saw, and not a later one.
        """
        layers = (self.source, self.overrides, *self.outputs.values())
        says_nothing = "_file" not in self.source and all(map(MARKS.isdisjoint, layers))
        if says_nothing or self.pipeline.site.runs_elsewhere:
            return Publicity()
        data, fields = self.pipeline.definition.data_fields, self.fields()
        since = {
            name: self.source.get(name)
            for name in MARKS & self.overrides.keys()
            if self.overrides[name].outdated_by(self.source.get(name))
        }
        anew = (
            [m for m in publicity_of(fields | since, data).marks if m.field in since]
            if since
            else []
        )
        own = publicity_of(fields, data)
        later = (
            replace(m, said=f"{m.said}, which is newer than the edit of that field") for m in anew
        )
        return replace(own, marks=own.marks or tuple(later))

    def publish_at(self) -> datetime | None:
        """Return the earliest time that both its contract and its own date allow."""
        return max(filter(None, [self.contract.publish_at, self.publicity().begins]), default=None)

    def content_of(self, fields: Fields) -> Content:
        style = style_of(self.pipeline.definition)
        return render(fields, as_text(fields.get("path")), self.pipeline.site, style)

    def address_of(self, fields: Fields) -> str:
        """Return the address that readers would find the page at."""
        page, path = self.job.page, as_text(fields.get("path"))
        stays = page.url and page.path == path
        return page.url if stays else self.pipeline.site.address_for(path, fields)

    def inputs(self, step: BoundStep) -> Inputs:
        beneath = self.beneath(before=step)
        fields = beneath | self._overridden()
        own = [n for n in fields_read(step.reads, self.overrides) if n in step.writes]
        return Inputs(
            fields=fields_read(step.reads, fields),
            beneath={name: beneath.get(name) for name in own},
            settings=step.settings,
            consulted=fields_read(step.consults, fields),
        )

    def context_for(
        self, step: BoundStep, host: Host, inputs: Inputs, *, repeat_allowed: bool = False
    ) -> StepContext:
        page = self.job.page
        return StepContext(
            fields=inputs.seen,
            beneath=inputs.beneath,
            settings=inputs.settings,
            page_key=page.key,
            correlation_id=str(self.job.correlation_id),
            idempotency_key=f"{page.uuid}-{step.name}-{inputs.fingerprint}",
            site=self.pipeline.site,
            host=host,
            repeat_allowed=repeat_allowed,
        )

    def may_waive(self, problem: Fields) -> bool:
        """Say whether a problem may be waived.

        Only the standard checks can be waived, and no page can do without a title or a text.
        """
        by_checks = self.job.failure is not None and self.job.failure.step in (
            "validate",
            "preflight",
        )
        essential = problem["code"] == "missing_field" and problem["field"] in ALWAYS_REQUIRED
        return by_checks and not essential and problem["code"] in self.pipeline.definition.may_waive

    def is_needless(self, step: BoundStep) -> bool:
        if has_work := step.declared.has_work:
            return not has_work(self.inputs(step).fields)
        return any(
            not is_blank(self.source.get(name))
            or (name in self.overrides and not is_blank(self.overrides[name].value))
            for name in step.declared.needless_with
        )

    def is_fresh(self, step: BoundStep, *, run: int, scope: Scope | str) -> bool:
        if step.gate:
            return self.is_approved(step.gate)
        if self.is_needless(step):
            return True
        attempt = self.latest.get(step.name)
        if attempt is None or attempt.outcome != Outcome.SUCCEEDED:
            return False
        if attempt.job_id != self.job.pk and step.name in self.job.redo:
            return False
        in_this_run = attempt.job_id == self.job.pk and attempt.run == run
        if not in_this_run and (scope == Scope.JOB or not step.declared.carries_over):
            return False
        if not fingerprints.matches(attempt.fingerprint, self.inputs(step).whole):
            return False
        condition = step.declared.still_fresh
        fields = self.beneath(before=step) | self._written_by(step) | self._overridden()
        return condition is None or condition(self.job.page, fields)

    def reviewed_content(self, gate: Gate) -> Fields:
        """Return the content that a decision at this gate binds to."""
        if gate.name == SENSITIVE:  # People's changes only: an import needs no second person.
            return {n: self.overrides[n].value for n in gate.covers if n in self.overrides}
        fields = self.inputs(self.pipeline.step_named(gate.step_name)).fields
        content: dict[str, Value] = {n: as_text(fields.get(n)) for n in (*gate.covers, *fields)}
        if gate.name == "source":
            content["references"] = self.contract.references
            content["review_by"] = as_text(self.reviewed_fields().get("review_by"))
        return content

    def reviewed_fields(self) -> dict[str, Value]:
        """Return the fields as they reach the gates, which is how they reach `preflight`."""
        first = next((step for step in self.pipeline.steps if step.gate), None)
        return self.beneath(before=first) | self._overridden()

    def content_stamp(self) -> str:
        """Return a hash that changes whenever anything that a reviewer reads does."""
        fields = self.reviewed_fields()
        names = (*EVERYTHING, "review_by", *self.pipeline.definition.sensitive)
        names += tuple(sorted(fields)) if self.pipeline.site.runs_elsewhere else ()
        names += tuple(name for name in self.pipeline.bound_if_present if name in fields)
        return digest([[fields.get(name) for name in names], self.contract.references])[:32]

    def is_approved(self, gate: Gate) -> bool:
        review = self.reviews.get(gate.name)
        if gate.name == SENSITIVE and not self.reviewed_content(gate):
            approved = work.reviews_for(self.job).filter(gate=SENSITIVE, decision=Decision.APPROVE)
            if not approved.filter(partial=False).exists():
                return True  # The change was taken back before it ever counted.
        if review is None or not review.passes:
            return False
        return fingerprints.matches(review.fingerprint, self.reviewed_content(gate))

    def pending_gates(self) -> list[Gate]:
        return [gate for gate in self.pipeline.gates if not self.is_approved(gate)]

    def stale_steps(self, *, run: int, scope: Scope | str) -> Iterator[BoundStep]:
        """Yield what a run will execute: the stale steps, and those that read what they write."""
        in_doubt: set[str] = set()
        for step in self.pipeline.steps:
            follows = fields_read(step.reads, dict.fromkeys(in_doubt)) and not self.is_needless(
                step
            )
            if follows or not self.is_fresh(step, run=run, scope=scope):
                in_doubt |= set(step.writes) - set(self.overrides)
                yield step

    def remaining(self) -> list[BoundStep]:
        """Return the steps left in the job's present run."""
        return list(self.stale_steps(run=self.job.run, scope=self.job.scope))

    def rerun(self, scope: Scope) -> list[BoundStep]:
        """Return the steps that a new run would execute."""
        steps = list(self.stale_steps(run=self.job.run + 1, scope=scope))
        names = self.pipeline.step_names
        if scope != Scope.STEP or self.task:  # Another system stops after the step by itself.
            return steps
        reach = names[: names.index(self.job.step) + 1] if self.job.step in names else []
        return [step for step in steps if step.name in reach]

    def _written_by(self, step: BoundStep) -> dict[str, Value]:
        """Return a step's outputs, less what it no longer declares.

        So removing a template uncovers the source again.
        """
        outputs, yields = self.outputs.get(step.name, {}), step.declared.needless_with
        written = (name for name in step.writes if not yields or is_blank(self.source.get(name)))
        return {name: outputs[name] for name in written if name in outputs}

    def _overridden(self) -> dict[str, Value]:
        return {name: override.value for name, override in self.overrides.items()}


def label_of(name: str, definition: PipelineDefinition, task: Task | None) -> str:
    """Return a field's label: the pipeline's, or else that of the task which it is sent to."""
    if task is None or (name in definition.fields and definition.fields[name].label):
        return definition.label_of(name)
    return (task.chain and task.chain.labels.get(name)) or name.replace("_", " ").capitalize()


def _lacking_its_row(job: Job, pipeline: BoundPipeline) -> list[Fields]:
    """Give a fault for a page that has no accepted values, or it might go live as a fragment."""
    aside = work.source_set_aside(job.page) if job.is_open else []
    if not aside or work.was_ever_accepted(job.page):
        return []
    labels = ", ".join(pipeline.definition.label_of(each.field) for each in aside)
    message = f"These imported values were set aside with job {aside[0].job_id}: {labels}."
    return [{"code": "work_set_aside", "message": message, "field": ""}]


def _counted(job: Job) -> QuerySet[Attempt]:
    counted = Q(job=job.pk) | Q(work.accepted("started_at"), job__lt=job.pk)
    return Attempt.objects.filter(counted, job__page=job.page_id, finished_at__isnull=False)


def _latest_attempts(job: Job) -> dict[str, Attempt]:
    latest = sets.of_page(job.page_id, Attempt, _for_open_jobs) if job.is_open else None
    return {each.step: each for each in (_latest(_counted(job)) if latest is None else latest)}


def _for_open_jobs(pages: Collection[int]) -> QuerySet[Attempt]:
    counted = Q(job__closed_at=None) | work.accepted("started_at")
    return _latest(Attempt.objects.filter(counted, job__page__in=pages, finished_at__isnull=False))


def _latest(attempts: QuerySet[Attempt]) -> QuerySet[Attempt]:
    newest = attempts.values("job__page", "step").annotate(newest=Max("id")).values("newest")
    return Attempt.objects.filter(pk__in=newest).defer("input").annotate(page_id=F("job__page"))


def _outputs(job: Job, latest: dict[str, Attempt]) -> Iterable[Fields]:
    """Return the packed outputs in force, in the order of these attempts."""
    packed = {name: attempt.output for name, attempt in latest.items()}
    for step in pipeline_of(job).steps:
        if step.name in latest and _keeps_last_text(step, latest[step.name], packed[step.name]):
            passed = _counted(job).filter(step=step.name, outcome=Outcome.SUCCEEDED)
            packed[step.name] = passed.order_by("id").values_list("output", flat=True).last() or {}
    return packed.values()


def _keeps_last_text(step: BoundStep, attempt: Attempt, outputs: Fields) -> bool:
    """Say whether a step keeps its earlier output.

    A draft that could not be redone leaves the one before, for an editor to mend by hand.
    """
    return (
        bool(step.declared.needless_with) and attempt.outcome != Outcome.SUCCEEDED and not outputs
    )


def _mended(fault: Fields, overrides: Iterable[Override], source_digest: str) -> bool:
    """Say whether a person has corrected the field at fault.

    If no field is at fault, any correction of this very source counts.
    """
    return any(
        override.field == fault["field"]
        if fault["field"]
        else override.source_digest == source_digest
        for override in overrides
        if not is_internal(override.field)
    )
