"""Records the task that a job stands at, its fields, and the attempts at tasks."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.content.fields import RESUME, TASK, field_name, is_internal
from jobs.content.reported import Chain, Task
from jobs.engine import work
from jobs.models import Attempt, Job, Outcome, Page
from jobs.models.blob import pack, unpack
from jobs.models.event import Change, changes_between
from jobs.pipelines.bound import current
from jobs.values import Fields, Value, clean_text, digest, stored_as
from repair.actions.submit import checked_page

RETIRED = "It was sent with a re-run, or its task is over."


@dataclass(frozen=True, kw_only=True)
class Call:
    """A task and its input."""

    task: str
    fields: Fields
    chain: Chain | None = None
    resume: str = ""

    def as_source(self, more_names: Sequence[str] = ()) -> dict[str, Value]:
        own = stored_as([*self.fields, *more_names], "The report")
        names = {field_name(name): name for name in reversed(own)}
        order = list(dict.fromkeys(map(field_name, own)))
        task = Task(name=clean_text(self.task, 300), names=names, order=order, chain=self.chain)
        about = {TASK: task.model_dump(exclude_defaults=True), RESUME: self.resume}
        kept = stored_as({name: each for name, each in about.items() if each}, "The report")
        return {**checked_page("any", self.fields)[1], **kept}


def take_source(page: Page, source: Fields) -> list[Change]:
    """Store a page's new source. Return what has changed, if it is still that of the same task."""
    before = unpack(page.source)[0] if page.pk else source
    [page.source], page.source_digest, page.imported = pack(source), digest(source), False
    page.title, page.origin = page.title_from(source), f"the task {source[TASK]['name']}"
    page.save()
    changes = changes_between(before, source)
    if source[TASK].get("chain"):
        changes = [each for each in changes if each["field"] in before.keys() & source.keys()]
    return [change for change in changes if not is_internal(change["field"])]


def retire_overrides(page: Page, actor: Actor, *, sent: Fields | None) -> list[Change]:
    """Drop the corrections that have done their work, or with None all of them.

    Return those that are lost: they were never sent, and the task has no such field.
    """
    [source], lost = unpack(page.source), []
    task = Task.of(source)
    assert task
    for override in page.overrides.all():
        name, value = override.field, override.value
        is_spent = sent is None or (name, value) in (*sent.items(), *source.items())
        if is_spent or name not in task.editable:
            work.set_accepted_override(page, name, None, actor, RETIRED)
            lost += [] if is_spent else [Change(field=name, old=value, new=None)]
    return lost


def add_attempt(job: Job, step: str, outcome: Outcome, **columns: Value) -> Attempt:
    now, given = timezone.now(), {n: v for n, v in job.page.source.items() if n != RESUME}
    return Attempt.objects.create(
        job=job,
        step=step,
        pipeline_version_id=current(job.pipeline).version_id,
        worker=job.page.site.name,
        started_at=now,
        finished_at=now,
        outcome=outcome,
        input=given if outcome == Outcome.FAILED else {},
        **{"run": job.run} | columns,
    )
