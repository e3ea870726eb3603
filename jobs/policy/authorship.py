"""Works out whose changes a page holds, and which of them nobody else has approved.

It replays the audit log of the page and of its pipeline. A version of a field is known by its
text, so whatever puts an earlier text back, such as an undo or an abandoned job, brings back its
writers too.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from jobs.content import blame
from jobs.content.blame import Hand, Kind, Mark, Marks, Origin, Word
from jobs.content.fields import IMAGES, LINK_TARGETS, PASSAGES, is_internal
from jobs.models import Action, Decision, Event, Review
from jobs.models.blob import unpack
from jobs.pipelines import templates
from jobs.pipelines.gates import EVERYTHING, SENSITIVE, Gate
from jobs.planning.plan import Plan
from jobs.planning.work import reviews_for
from jobs.sdk.steps import EVERY_FIELD, fields_read
from jobs.values import Fields, Value, as_text, is_blank

IMPORTS = (Action.CREATED, Action.SOURCE_CHANGED)
CHANGE_THE_SOURCE = (*IMPORTS, Action.REPORTED)
CHANGE_THE_TERMS = (Action.PROPOSED, Action.CONTRACT_CHANGED)
APPROVALS = (Action.APPROVED, Action.APPROVED_IN_PART)
SET_ASIDE = (Action.ABANDONED, Action.REJECTED)
RUNS = (Action.STARTED, Action.REVIEW_REQUESTED, Action.FAILED, Action.COMPLETED)
REPLAYED = (
    *(*CHANGE_THE_SOURCE, *CHANGE_THE_TERMS, *APPROVALS, *SET_ASIDE, *RUNS),
    *(Action.EDITED, Action.PUBLISHED),
)
TERMS = {"title": "title", "references": "references", "link_targets": LINK_TARGETS}
"""What a proposal or a contract puts on a page, and the field that it is there."""
TEMPLATE, PASSAGE = "templates.", "passages."
TEMPLATE_STEPS = ("draft", "fill", "assign_url")
LIQUID_TAG = re.compile(r"\{[{%].*?[%}]\}", re.DOTALL)


class Approval(NamedTuple):
    review: Review
    marks: Marks
    """Other people's, on what the reviewer saw."""


@dataclass(frozen=True)
class Sitting:
    """One person's changes to a field, with nothing in between. Only their sum counts."""

    user: int | None
    began_with: list[Word]
    ended_with: str


class Authorship:
    """The authors of a job's page, as its plan has it now."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.names: dict[int, str] = {}
        self.approvals: list[Approval] = []
        self.passages = blame.Passages()
        # Versions by field and text: all that there have been, and those not set aside.
        self.ever: dict[tuple[str, str], list[Word]] = {}
        self.standing: dict[tuple[str, str], list[Word]] = {}
        self.sittings: dict[tuple[str, Origin], Sitting] = {}
        # The page and its pipeline, at the point that the replay has reached.
        self.source: dict[str, Value] = {}
        self.edited: dict[str, Value] = {}
        self.overridden: Collection[str] = ()
        self.rendered_with: dict[str, Value] = {}
        self.images: Marks = frozenset()

        events = _events_of(plan)
        if any(event.user_id for event in events):
            self._replay(events)
        self.source |= plan.source
        self.edited = {name: override.value for name, override in plan.overrides.items()}
        self.overridden = set(plan.overrides)

    def unapproved(self, gate: Gate, *, at_any_gate: bool = False) -> set[Hand]:
        """Return the changes under review at a gate that no second person has approved there.

        An approval in an earlier job counts whatever its gate, and so does any with `at_any_gate`.
        """
        if not self.names:
            return set()
        marks = self._under_review(gate.name, self.plan.reviewed_content(gate))
        for review, approved in self.approvals:
            earlier = review.job_id != self.plan.job.pk and gate.name != SENSITIVE
            if at_any_gate or earlier or review.gate == gate.name:
                marks -= approved
        hands = {mark.hand for mark in marks}
        if gate.name == SENSITIVE:  # An import needs no second person.
            return {hand for hand in hands if hand.origin == Origin.EDIT}
        rewritten = self._edits_of_the_text()
        return {
            hand
            for hand in hands
            if hand.origin != Origin.IMPORT
            or not any(edit.user != hand.user and edit.event > hand.event for edit in rewritten)
        }

    def _edits_of_the_text(self) -> set[Hand]:
        """Return the edits that changed words of the text, and that still stand."""
        fields = self.plan.reviewed_fields()
        names = (
            fields_read([EVERY_FIELD], fields)
            if self.plan.pipeline.site.runs_elsewhere
            else ["body"]
        )
        return {
            mark.hand
            for name in names
            for mark in blame.marks_in(self._shown(name, as_text(fields.get(name))))
            if mark.hand.origin == Origin.EDIT and mark.kind != Kind.TOUCHED
        }

    # The replay.

    def _replay(self, events: Sequence[Event]) -> None:
        reviews = _approvals_of(self.plan)
        self._begin(events)
        saved: dict[str, Value] = {}
        job_id, before_the_job, published = None, self.standing, False
        for event, overridden in zip(events, _overridden_at(events, self.plan), strict=True):
            if event.user:
                self.names[event.user.pk] = event.user.username
            if event.job_id not in (None, job_id):
                job_id, before_the_job, self.sittings = event.job_id, dict(self.standing), {}
            self.overridden = overridden
            if event.job_id is None:
                saved |= self._save_pipeline(event, keeps_its_path=published)
            elif event.action in RUNS:  # A template reaches a page only when its job runs.
                self.rendered_with |= saved
            elif event.action == Action.PUBLISHED:
                published = True
            elif event.action in SET_ASIDE:
                self._set_aside(event, before_the_job)
            elif event.action not in APPROVALS:
                self._change_page(event)
            elif found := reviews.get(event.detail.get("review")):
                self._approve(*found)

    def _begin(self, events: Sequence[Event]) -> None:
        """Give the page its first source, which the log does not hold, and that its importer."""
        self.source = _first_source(events, self.plan)
        first = next((event for event in events if event.job_id), None)
        imported = first if first and first.action == Action.CREATED else None
        for name, value in self.source.items():
            if not is_blank(value) and not is_internal(name):
                hand = _hand(imported, Origin.IMPORT, name) if imported else None
                self._keep(name, as_text(value), blame.written(as_text(value), hand))

    def _save_pipeline(self, event: Event, *, keeps_its_path: bool) -> dict[str, Value]:
        saved = {}
        for change in event.changes:
            name = change["field"]
            moves = name == f"{TEMPLATE}path"
            if name.startswith((TEMPLATE, PASSAGE)) and not (moves and keeps_its_path):
                self._change(event, Origin.PIPELINE, name, change["old"], change["new"])
                saved[name] = change["new"]
        self.sittings = {k: each for k, each in self.sittings.items() if k[1] != Origin.PIPELINE}
        return saved

    def _change_page(self, event: Event) -> None:
        changed: dict[str, Value] = {}
        for change in event.changes:
            name, old, new = change["field"], change["old"], change["new"]
            if event.action in CHANGE_THE_TERMS:
                if name not in TERMS:
                    continue
                name = TERMS[name]
            origin = Origin.IMPORT if event.action in CHANGE_THE_SOURCE else Origin.EDIT
            self._change(event, origin, name, old, new)
            changed[name] = new
        (self.edited if event.action == Action.EDITED else self.source).update(changed)
        # The log names no image, so an import that names nothing is the one that brought them.
        if (
            event.action in IMPORTS
            and not changed
            and (hand := _hand(event, Origin.IMPORT, IMAGES))
        ):
            self.images = frozenset([Mark(hand, Kind.WROTE, 0)])

    def _change(self, event: Event, origin: Origin, name: str, old: Value, new: Value) -> None:
        was, text, hand = as_text(old), as_text(new), _hand(event, origin, name)
        sitting = self.sittings.get((name, origin))
        if sitting and (sitting.user, sitting.ended_with) == (event.user_id, was):
            before = sitting.began_with
        else:
            before = self._shown(name, was) if origin == Origin.EDIT else self._version(name, was)
            self._keep(name, was, before)
        words = blame.revised(before, text, hand, self.passages)
        if words != before and (earlier := self.ever.get((name, text))):
            words = blame.restored(earlier, words, hand)
        self._keep(name, text, words)
        self.sittings[name, origin] = Sitting(event.user_id, before, text)

    def _keep(self, name: str, text: str, words: list[Word]) -> None:
        if self.ever.get((name, text)) is not words:
            self.passages.remember(words)
        self.ever[name, text] = self.standing[name, text] = words

    def _set_aside(self, event: Event, before_the_job: dict[tuple[str, str], list[Word]]) -> None:
        """Put back the values that a closed job had changed, as they were, in nobody's name."""
        for change in event.changes:
            name = change["field"]
            for layer in (self.edited, self.source):
                if layer.get(name) == change["old"]:
                    layer[name] = change["new"]
        dropped = {change["field"] for change in event.changes}
        kept = {
            (name, as_text(value))
            for layer in (self.edited, self.source)
            for name, value in layer.items()
        }
        self.standing = {
            key: words
            for key, words in self.standing.items()
            if key[0] not in dropped or key in kept
        } | {key: words for key, words in before_the_job.items() if key[0] in dropped}

    def _approve(self, review: Review, content: Fields) -> None:
        seen = self._under_review(review.gate, content)
        others = frozenset(mark for mark in seen if mark.hand.user != review.reviewer_id)
        self.approvals.append(Approval(review, others))
        self.sittings = {}

    # Whose words a value holds, at the point that the replay has reached.

    def _under_review(self, gate: str, content: Fields) -> Marks:
        if gate == SENSITIVE:  # To drop an override is to change the field too.
            sensitive = self.plan.pipeline.definition.sensitive
            content = {**{name: self.source.get(name) for name in sensitive}, **content}
        marks: set[Mark] = set()
        for name, value in content.items():
            if name == IMAGES:
                marks.update(() if is_blank(value) else self.images)
            elif name == PASSAGES:
                for part, text in self.rendered_with.items():
                    if part.startswith(PASSAGE):
                        marks |= blame.marks_in(self._version(part, as_text(text)))
            else:
                marks |= blame.marks_in(self._shown(name, as_text(value)))
        return frozenset(marks)

    def _version(self, name: str, text: str) -> list[Word]:
        return self.standing.get((name, text)) or blame.words_of(text)

    def _shown(self, name: str, text: str) -> list[Word]:
        """Return a field's words as the page shows them: typed, imported or made by a step."""
        own = self._version(name, text)
        given = text and text == as_text(self.source.get(name))
        if name in self.overridden or (given and TEMPLATE + name not in self.rendered_with):
            return own
        parts: list[Word] = []
        throughout: set[Mark] = set()
        keys = {word.key for word in own}
        run_together = "".join(word.key for word in own)
        for part, value, decisive in self._ingredients(name, {name}):
            words = self._version(part, value)
            parts += words
            unseen = [word for word in words if word.key not in keys]
            if part.startswith(TEMPLATE):  # The words of a branch that was not taken are not here.
                logic = {word.key for word in blame.words_of(" ".join(LIQUID_TAG.findall(value)))}
                unseen = [word for word in unseen if word.key in logic or word.key in run_together]
            if decisive and text:
                throughout |= blame.marks_in(unseen)
            elif decisive and not value:
                throughout |= blame.marks_in(words)
        made = blame.assembled(text, parts, frozenset(throughout))
        return [
            word.plus(same.marks) if same.marks else word
            for word, same in zip(made, own, strict=True)
        ]

    def _ingredients(self, name: str, met: set[str]) -> Iterator[tuple[str, str, bool]]:
        """Yield the name and text of each template and value from which steps make a field.

        The third item says whether it counts even where its words do not show, as a model's brief
        does. That is not so of a field that is itself published, and so reviewed in its own right.
        """
        template = as_text(self.rendered_with.get(TEMPLATE + name))
        if template:
            yield TEMPLATE + name, template, True
        for read in self._reads(name, template):
            decisive = read == name or read not in EVERYTHING
            if read == name:
                yield read, as_text(self.source.get(read)), decisive
            elif read in met:
                continue
            elif read in self.overridden:
                yield read, as_text(self.edited.get(read)), decisive
            elif made_of := list(self._ingredients(read, met | {read})):
                yield from ((part, text, decisive and counts) for part, text, counts in made_of)
            else:
                yield read, as_text(self.source.get(read)), decisive

    def _reads(self, name: str, template: str) -> set[str]:
        reads = set(templates.variables(template)) if template else set()
        for step in self.plan.pipeline.steps:
            needless = any(not is_blank(self.source.get(n)) for n in step.declared.needless_with)
            if (
                name in step.writes
                and not needless
                and not (template and step.name in TEMPLATE_STEPS)
            ):
                reads |= {*step.reads, *fields_read(step.reads, self.source | self.edited)}
        return reads


def _hand(event: Event, origin: Origin, field: str) -> Hand | None:
    """Return whose change an event is. What another system reports is nobody's."""
    if event.user_id is None or event.action == Action.REPORTED:
        return None
    return Hand(event.user_id, event.pk, origin, field)


def _events_of(plan: Plan) -> list[Event]:
    events = Event.objects.select_related("user")
    on_page = events.filter(job__page=plan.job.page_id, action__in=REPLAYED)
    on_pipeline = events.filter(job=None, subject=f"pipeline {plan.job.pipeline}")
    return sorted([*on_page, *on_pipeline], key=lambda event: event.pk)


def _approvals_of(plan: Plan) -> dict[int, tuple[Review, Fields]]:
    """Return the page's approvals with their content, but for those of set-aside work."""
    reviews = list(reviews_for(plan.job).filter(decision=Decision.APPROVE))
    contents = unpack(*(review.content for review in reviews))
    return {each.pk: (each, content) for each, content in zip(reviews, contents, strict=True)}


def _overridden_at(events: Sequence[Event], plan: Plan) -> list[Collection[str]]:
    """Return the fields that were overridden as each event began. The next edit's record says."""
    overridden: Collection[str] = set(plan.overrides)
    found = []
    for event in reversed(events):
        overridden = event.detail.get("were_overridden", overridden)
        found.append(overridden)
    return found[::-1]


def _first_source(events: Sequence[Event], plan: Plan) -> dict[str, Value]:
    source = dict(plan.source)
    for event in reversed(events):
        if event.action in (*CHANGE_THE_SOURCE, Action.PROPOSED):
            source |= {change["field"]: change["old"] for change in event.changes}
        elif event.action in SET_ASIDE:
            edits = [
                each
                for each in events
                if (each.job_id, each.action) == (event.job_id, Action.EDITED)
            ]
            source |= {
                c["field"]: c["old"]
                for c in event.changes
                if not _gave(edits, c["field"], c["old"])
            }
    return source


def _gave(edits: Iterable[Event], name: str, value: Value) -> bool:
    return any((c["field"], c["new"]) == (name, value) for edit in edits for c in edit.changes)
