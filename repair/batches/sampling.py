"""A review by sample: which pages the set may hold, which of them must be read, and the approval.

Each item keeps the stamp of its page's content as the set was drawn. Reading and approving both
name that stamp, so a page that changes in between is neither.
"""

import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from django.db.models import Exists, OuterRef, Q, QuerySet

from jobs.accounts.actors import Actor
from jobs.content.fields import is_internal
from jobs.content.review_hints import hints_on
from jobs.engine.preview import failing_ahead
from jobs.errors import Conflict, Refusal
from jobs.models import (
    Action,
    Batch,
    BatchItem,
    Decision,
    Event,
    Forecast,
    Job,
    Pipeline,
    Result,
    Review,
    State,
    Thread,
)
from jobs.pipelines.bound import current
from jobs.pipelines.gates import APPROVAL, Gate
from jobs.planning.plan import Plan
from jobs.policy.by_sample import check_may_go_unread
from repair.actions.review import Sample, review
from repair.queries.threads import open_threads

AT_RANDOM, LONGEST, SHORTEST, BY_HAND = "At random", "The longest", "The shortest", "Edited by hand"
FEW = 5
"""Of a flag that no more pages have, all are read. Of a commoner one, one is."""
CHANGED = "It has changed since the sample was drawn."
SENT_BACK = "changes_requested"
HAS_A_COMMENT = (
    "has an open comment, which may be true of every page. Resolve it, or ask for changes."
)
UNREAD = "It was edited by hand, and was not read."


def members(batch: Batch) -> QuerySet[BatchItem]:
    return batch.items.filter(result=Result.WAITING, forecast=Forecast.PASSES)


def to_read(batch: Batch) -> QuerySet[BatchItem]:
    """Return every page that has been drawn, even those that have left the set since."""
    return batch.items.exclude(sampled_as="").order_by("position")


def sample_of(batch: Batch) -> QuerySet[BatchItem]:
    """Return the pages that have been read, or are still to be."""
    return to_read(batch).filter(Q(result=Result.WAITING) | Q(read_at__isnull=False))


def pipeline_of(batch: Batch) -> Pipeline:
    return batch.items.select_related("job__pipeline").earliest("id").job.pipeline


def examine(actor: Actor, item: BatchItem, gates: Collection[str]) -> None:
    """Note on an item what the draw needs to know of its page, or refuse to have it in the set."""
    plan = Plan.load(item.job)
    chosen = _chosen(plan, gates)
    check_may_go_unread(plan, actor, chosen)
    if open_threads(plan):
        raise Refusal("It has a comment that is still open.")
    if failing_ahead(plan):
        raise Refusal("It would fail a check.")
    content = plan.content_of(plan.reviewed_fields())
    hints = hints_on(content, plan.pipeline.definition.flagged_phrases)
    flags = [f"It says “{phrase}”" for phrase, _, _ in hints.flagged]
    if hints.unsourced:
        flags.append("It has a figure with no source")
    if not content.indexable:
        flags.append("It is hidden from search engines")
    item.stamp, item.words = plan.content_stamp(), hints.words
    item.flags = "\n".join(dict.fromkeys([*flags, *_edits(plan)]))
    item.forecast, item.title, item.path = Forecast.PASSES, content.title, content.path
    if left := [gate for gate in plan.pending_gates() if gate not in chosen]:
        item.why = f"It still needs its {left[0].label.lower()}."


def draw(batch: Batch) -> None:
    """Fill the sample up, under the batch's lock. Pages that are in it already stay."""
    items = list(members(batch).only("words", "flags", "sampled_as", "batch").order_by("position"))
    plain = [item for item in items if BY_HAND not in item.flags.splitlines()]
    wanted = [(item, BY_HAND) for item in items if BY_HAND in item.flags.splitlines()]
    if plain:
        wanted.append((max(plain, key=lambda item: (item.words, item.sampled_as)), LONGEST))
        wanted.append((min(plain, key=lambda item: (item.words, not item.sampled_as)), SHORTEST))
    _add(wanted)
    size = current(pipeline_of(batch)).definition.review_sample or 0
    missing = max(size - sum(item.sampled_as == AT_RANDOM for item in plain), 0)
    rest = [item for item in plain if not item.sampled_as]
    _add([(item, AT_RANDOM) for item in random.sample(rest, min(missing, len(rest)))])
    flagged = defaultdict[str, list[BatchItem]](list)
    for item in plain:
        for flag in item.flags.splitlines():
            flagged[flag].append(item)
    for flag, group in flagged.items():
        if len(group) <= FEW:
            _add([(item, flag) for item in group])
        elif not any(item.sampled_as for item in group):
            _add([(random.choice(group), flag)])


def replace_the_changed(batch: Batch) -> None:
    """Take out of the set each page of the sample that is no longer what was drawn."""
    for item in to_read(batch).filter(result=Result.WAITING).select_related("job__page"):
        stands = item.read_at or item.job.state == State.AWAITING_REVIEW
        if not stands or Plan.load(item.job).content_stamp() != item.stamp:
            item.result = item.forecast = Result.SKIPPED
            item.why, item.read_at = CHANGED, None
            item.save(update_fields=["result", "forecast", "why", "read_at"])
    draw(batch)


def objection_to(batch: Batch) -> Review | None:
    """Return a decision against a page that stands for the set. It may be true of them all."""
    sampled = to_read(batch).exclude(sampled_as=BY_HAND).values("job")
    decided = Review.objects.filter(job__in=sampled, at__gte=batch.created_at)
    return decided.exclude(decision=Decision.APPROVE).select_related("page", "reviewer").first()


def commented(batch: Batch) -> BatchItem | None:
    """Return a page that stands for the set, and has a comment that is still open."""
    sampled = to_read(batch).filter(result=Result.WAITING).exclude(sampled_as=BY_HAND)
    with_threads = sampled.filter(Exists(Thread.objects.filter(job=OuterRef("job"))))
    return next((item for item in with_threads if open_threads(Plan.load(item.job))), None)


def earlier_objections(batch: Batch) -> QuerySet[Review]:
    """Return what reviewers have sent back since the template was saved, and is not mended."""
    pipeline = pipeline_of(batch)
    assert pipeline.current
    since = Review.objects.filter(page__pipeline=pipeline, at__gte=pipeline.current.created_at)
    unmended = Q(decision=Decision.REJECT) | Q(decision=Decision.CHANGES, job__code=SENT_BACK)
    return since.filter(unmended).select_related("page", "reviewer").order_by("-id")


def unread(batch: Batch) -> QuerySet[BatchItem]:
    """Return what must still be read. A page that was edited by hand can be left out instead."""
    return to_read(batch).filter(result=Result.WAITING, read_at=None).exclude(sampled_as=BY_HAND)


def close_the_sample(batch: Batch) -> None:
    """Refuse a set whose sample has not been read, or else leave out what may not go unread."""
    if batch.items.filter(result=Result.WAITING, forecast=Forecast.UNCHECKED).exists():
        raise Refusal("Wait until the sample has been drawn.")
    if against := objection_to(batch):
        raise Refusal(
            f"{against.reviewer} {against.outcome} on “{against.page.title}”, a page of the "
            "sample. Draw a new one when the cause has been mended."
        )
    if item := commented(batch):
        raise Refusal(f"“{item.name}” {HAS_A_COMMENT}")
    replace_the_changed(batch)
    if count := unread(batch).count():
        raise Conflict(f"Read the whole sample first. It has {count:,} more to read.")
    left_out = to_read(batch).filter(result=Result.WAITING, read_at=None)
    left_out.update(result=Result.SKIPPED, forecast=Forecast.SKIPPED, why=UNREAD)


def approve(
    actor: Actor,
    job: Job,
    item: BatchItem,
    *,
    gates: Collection[str],
    ticked: Mapping[str, Collection[str]],
    note: str,
) -> Job:
    read = to_read(item.batch).exclude(read_at=None).values_list("job", flat=True)
    sample = Sample(batch=item.batch_id, of=item.batch.total, read=list(read))
    names = [gate.name for gate in _chosen(Plan.load(job), gates)]
    return review(
        actor,
        job,
        Decision.APPROVE,
        note=note,
        gates=names,
        seen=item.stamp,
        ticked=ticked,
        sample=sample,
    )


def _chosen(plan: Plan, gates: Collection[str]) -> list[Gate]:
    """Return those of the gates that the job has yet to pass, and can pass now."""
    if plan.job.state != State.AWAITING_REVIEW:
        raise Refusal("It is not waiting for a review.")
    pending = plan.pending_gates()
    others = [gate for gate in pending if gate.name not in gates]
    chosen = [g for g in pending if g.name in gates and not (others and g.name == APPROVAL)]
    if not chosen:
        raise Refusal(f"It needs its {others[0].label.lower()}." if others else CHANGED)
    return chosen


def _edits(plan: Plan) -> Iterator[str]:
    """Yield a flag for each override. One rule that a batch applied to many is like a template."""
    names = [name for name in plan.overrides if not is_internal(name)]
    edits = Event.objects.filter(job__page=plan.job.page_id, action=Action.EDITED).order_by("id")
    rows = edits.values_list("changes", "batch", "batch__action") if names else []
    by_rule = {c["field"]: action == "edit" and pk for changes, pk, action in rows for c in changes}
    for name in names:
        yield f"Batch {by_rule[name]} edited it" if by_rule.get(name) else BY_HAND


def _add(wanted: Sequence[tuple[BatchItem, str]]) -> None:
    for item, why in wanted:
        if not item.sampled_as:
            item.sampled_as = why
            item.save(update_fields=["sampled_as"])
