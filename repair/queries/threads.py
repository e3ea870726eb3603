"""A job's threads as they stand in its text now."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet

from jobs.content import markdown, passages
from jobs.content.passages import Span, squeezed
from jobs.content.rewording import reworded
from jobs.engine.preview import fields_to_be
from jobs.errors import NotFound, Refusal
from jobs.models import Action, Event, Job, State, Thread
from jobs.models.blob import unpack
from jobs.planning.plan import Plan
from jobs.sdk import Content
from jobs.values import Value, as_text

Status = Thread.Status


class Displayed:
    """A job's fields as people read them, which is what they comment on."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @cached_property
    def fields(self) -> dict[str, Value]:
        at_a_gate = self.plan.job.state == State.AWAITING_REVIEW
        return self.plan.reviewed_fields() if at_a_gate else fields_to_be(self.plan)

    @cached_property
    def content(self) -> Content:
        return self.plan.content_of(self.fields)

    @cached_property
    def _body(self) -> str:
        return passages.shown(self.content.html)

    def text_of(self, name: str) -> str:
        return self._body if self._is_markdown(name) else as_text(self.fields.get(name))

    def with_replacement(self, name: str, span: Span, replacement: str) -> str:
        """Return the value that a field would have with this span of its text replaced."""
        value = self.fields.get(name)
        if isinstance(value, list | dict):
            label = self.plan.label_of(name)
            raise Refusal(f"“{label}” is a list, so it takes comments but no replacement.")
        text = as_text(value)
        if not self._is_markdown(name):
            before, after = text[: span.start], text[span.end :]
            before = (
                before.removesuffix(" ") if not (replacement or after[:1].isalnum()) else before
            )
            return before + replacement + after
        own = passages.shown(markdown.to_html(text))
        start = span.start - self._body.find(own)
        within = Span(start, start + span.end - span.start)
        if within.start < 0 or within.end > len(own):
            raise Refusal(
                "The pipeline adds that passage to the page's text, so it cannot be replaced here."
            )
        if (result := reworded(text, within, replacement)) is None:
            raise Refusal("The formatting there is too intricate to keep. Change the text by hand.")
        return result

    def _is_markdown(self, name: str) -> bool:
        return name == "body" and not self.plan.task


@dataclass(frozen=True)
class Placed:
    """A thread, and what has become of its passage."""

    thread: Thread
    number: int
    comments: list[Event]
    text: str
    """The whole field, as it is displayed now."""
    span: Span | None

    @property
    def now(self) -> str:
        return self.span.of(self.text) if self.span else ""

    @property
    def passage(self) -> str:
        """What has become of the quoted words: they are the same, changed or gone."""
        if self.span is None:
            return "gone"
        return "same" if squeezed(self.now) == squeezed(self.thread.quote) else "changed"

    @property
    def was_taken_back(self) -> bool:
        """Whether the old words are back, by an undo, a reset or by hand, after an acceptance."""
        if self.thread.status != Status.ACCEPTED or self.passage != "same":
            return False
        assert self.span
        places = passages.find(self.text, self.thread.replacement or "")
        return not any(at.start <= self.span.start and self.span.end <= at.end for at in places)

    @property
    def status(self) -> str:
        return Status.OPEN if self.was_taken_back else self.thread.status

    @property
    def is_open(self) -> bool:
        return self.status == Status.OPEN

    @property
    def is_answered(self) -> bool:
        return self.comments[-1].user_id != self.thread.author_id

    def accepted_in(self, displayed: Displayed) -> str:
        """Return the field's value once the replacement is accepted, or say why it cannot be."""
        if self.thread.replacement is None:
            raise Refusal("That comment suggests no replacement.")
        if not self.is_open:
            raise Refusal(f"{self.thread.settled_by} has {self.status} that thread already.")
        if self.span is None or self.passage != "same":
            raise Refusal("The passage has changed since, so the replacement no longer fits.")
        return displayed.with_replacement(self.thread.field, self.span, self.thread.replacement)


def threads_of(job: Job) -> QuerySet[Thread]:
    """Return the job's threads, and those of the closed jobs whose work it has picked up."""
    picked = Event.objects.filter(job__page=job.page_id, action=Action.PICKED_UP).order_by("-id")
    of_page = Thread.objects.filter(job__page=job.page_id)
    jobs = {job.pk}
    if not of_page.exists():
        return of_page.none()
    for job_id, detail in picked.values_list("job", "detail"):
        jobs |= {detail["from_job"]} if job_id in jobs else set()
    return of_page.filter(job__in=jobs).select_related("author").order_by("id")


def placed_threads(displayed: Displayed) -> list[Placed]:
    """Return a job's threads, oldest first."""
    job = displayed.plan.job
    if not (threads := list(threads_of(job))):
        return []
    comments = defaultdict[int, list[Event]](list)
    for event in Event.objects.filter(job__page=job.page_id, action=Action.COMMENTED).order_by(
        "id"
    ):
        comments[event.detail.get("thread")].append(event)
    seen = unpack(*(thread.seen for thread in threads))
    placed = []
    for number, (thread, then) in enumerate(zip(threads, seen, strict=True), start=1):
        text = displayed.text_of(thread.field)
        place = _place_of(thread, then["text"], text)
        placed.append(Placed(thread, number, comments[thread.pk], text, place))
    return placed


def _place_of(thread: Thread, then: str, now: str) -> Span | None:
    """Find a thread's passage. Once it is accepted, the replacement's words are the passage."""
    if thread.quote == then and thread.field != "body":
        return Span(0, len(now))
    span = Span(thread.start, thread.start + len(thread.quote))
    place = passages.follow(then, span, now)
    is_back = place and squeezed(place.of(now)) == squeezed(thread.quote)
    if thread.status != Status.ACCEPTED or is_back:
        return place
    if not (words := passages.one_line(thread.replacement or "")):
        return None
    near = (
        at
        for at in passages.find(now, words)
        if place and at.start < place.end and at.end > place.start
    )
    return next(near, place)


def placed_thread(displayed: Displayed, thread_id: int) -> Placed:
    for each in placed_threads(displayed):
        if each.thread.pk == thread_id:
            return each
    raise NotFound(f"This job has no thread {thread_id}.")


def open_threads(plan: Plan) -> list[Thread]:
    return [each.thread for each in placed_threads(Displayed(plan)) if each.is_open]
