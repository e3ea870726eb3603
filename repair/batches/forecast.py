"""The preview: what the batch would change in each job, and whether the job would then pass."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

from django.db import transaction
from django.db.models import QuerySet

from jobs.accounts.actors import Actor
from jobs.content import indexing
from jobs.content.diffs import difference
from jobs.content.fields import is_internal
from jobs.content.paths import path_key
from jobs.engine.preview import Preview
from jobs.errors import Refusal
from jobs.models import Batch, BatchItem, Forecast, Job, Result, Visibility, sets
from jobs.models.event import Change, changes_between
from jobs.pipelines.style import style_of
from jobs.planning import unsent
from jobs.planning.plan import Plan
from jobs.publishing import revisions
from jobs.publishing.writes import is_behind
from jobs.sdk.codes import look_up
from repair.batches import collisions, sampling
from repair.batches.apply_item import actor_of, in_order, lock_batch, or_why_not
from repair.batches.operations import Approve, Operation, operation_of
from repair.batches.outcomes import with_caveat
from repair.batches.rehearsal import Rehearsal, rehearse

MOST_CHANGES = 4
LONGEST_PASSAGE = 200
WRITTEN = [
    "forecast",
    "result",
    "why",
    "note",
    "title",
    "changes",
    "path",
    "path_key",
    "text_key",
    "rival_id",
    "stamp",
    "words",
    "flags",
]


def unchecked(batch: Batch) -> QuerySet[BatchItem]:
    return batch.items.filter(result=Result.WAITING, forecast=Forecast.UNCHECKED)


def check_some(batch: Batch, seconds: float) -> int:
    """Forecast the next items, in their order, and say how many."""
    deadline, operation, actor = time.monotonic() + seconds, operation_of(batch), actor_of(batch)
    items = list(in_order(unchecked(batch))[: 2 * operation.chunk])
    checked: list[BatchItem] = []
    for item, look in zip(items, _looks(batch, operation, actor, items), strict=False):
        if why_not := or_why_not(item, look):
            item.forecast, item.result, item.why = Forecast.SKIPPED, Result.SKIPPED, why_not
            item.changes, item.note = None, ""
        elif operation.runs or operation.hides:
            with_caveat(item, operation.caveat(item.job, ahead=True))
        checked.append(item)
        if time.monotonic() > deadline:
            break
    if not checked:
        return 0
    with transaction.atomic():
        lock_batch(batch.pk)
        # Another process may have checked the same ones meanwhile.
        still = unchecked(batch).filter(pk__in=[item.pk for item in checked])
        ours = set(still.values_list("id", flat=True))
        checked = [item for item in checked if item.pk in ours]
        collisions.award(batch, checked)
        with sets.together():
            for item in checked:
                sets.change(item, WRITTEN)
        if isinstance(operation, Approve) and not unchecked(batch).exists():
            sampling.draw(batch)
    return len(checked)


def _looks(
    batch: Batch, operation: Operation, actor: Actor, items: Sequence[BatchItem]
) -> Iterator[Callable[[], None]]:
    """Yield for each of the first items what forecasts it, or raises the reason to skip it."""
    if isinstance(operation, Approve):
        yield from (partial(sampling.examine, actor, item, operation.gates) for item in items)
        return
    for item, tried in zip(items, rehearse(batch, operation, actor, items), strict=False):
        yield partial(_forecast, operation, actor, item, tried)


def _forecast(operation: Operation, actor: Actor, item: BatchItem, tried: Rehearsal | str) -> None:
    if isinstance(tried, str):
        raise Refusal(tried)
    plan, result = tried.plan, tried.preview
    item.forecast, item.changes = Forecast.PASSES, list(islice(_changes(tried), MOST_CHANGES))
    if plan is None or result is None:
        return
    if operation.needs_a_change and _is_live_already(plan.job, result):
        raise Refusal("The page would not change.")
    foretell(item, plan, result)
    if not (tried.applied.started and item.job.page.has_work):
        return
    if others := [name for name in unsent.authors(item.job) if name != actor.name]:
        with_caveat(item, f"It also sends the edits that {' and '.join(others)} had only saved.")


def foretell(item: BatchItem, plan: Plan, result: Preview) -> None:
    """Note on an item how its run would end, and what it would want that others may want too."""
    if plan.task:  # Only its own system can tell whether it passes.
        item.note = plan.chain.left_out if plan.chain else ""
        return
    item.path, item.title = result.content.path, plan.job.page.title_from(result.fields)
    if result.problems and (untried := result.missing_output):
        item.why = f"Its step “{untried.label}” cannot be tried ahead."
    elif result.problems:
        first = result.problems[0]
        item.forecast = Forecast.FAILS
        item.why = look_up(first.code).label
        item.note = first.message
    elif item.path:
        definition = plan.pipeline.definition
        style = style_of(definition)
        site = f"{plan.job.page.site_id}:"
        text_key = indexing.text_key(result.fields, plan.pipeline.site, item.path, style)
        item.path_key = site + path_key(item.path)
        item.text_key = (
            site + text_key if text_key and definition.eligibility.duplicate == "hold" else None
        )
        if any(not plan.is_approved(gate) for gate in plan.pipeline.gates):
            item.note = "It goes live only once its reviews approve it."


def _is_live_already(job: Job, result: Preview) -> bool:
    live = job.page.revisions.filter(number=job.page.live_revision or 0)
    same = live.filter(digest=revisions.digest_of(result.content)).exists()
    # A step that only looks, and does so in every run, is no reason for one.
    to_run = any(step.writes or step.declared.carries_over for step in result.unchecked)
    return same and result.passes and not (to_run or is_behind(job.page))


def _changes(tried: Rehearsal) -> Iterator[Change]:
    """Yield the changes that the action makes, and then those that follow from them."""
    made = {change["field"]: change for event in tried.applied.events for change in event.changes}
    if tried.plan and tried.preview:
        for change in changes_between(tried.plan.fields(), tried.preview.fields):
            if not is_internal(change["field"]) and change["old"] is not None:
                made.setdefault(change["field"], change)
        live, html = revisions.live_revision(tried.plan.job.page), tried.preview.content.html
        if live and "body" not in made and (was := revisions.content_of(live).html) != html:
            made["as_published"] = Change(field="as_published", old=was, new=html)
    for name, change in made.items():
        is_restored = name == "visibility" and change["new"] is None
        to = Visibility.PUBLISHED.value if is_restored else change["new"]
        pieces = difference(change["old"], to, longest=LONGEST_PASSAGE)[:30]
        old, new = (
            "".join(piece.text for piece in pieces if piece.kind != other)
            for other in ("added", "removed")
        )
        yield Change(field=name, old=old, new=new)
