"""Says who is told of an event, and in what words.

People hear only of what still holds, and never of what they did themselves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from jobs.accounts.actors import Actor
from jobs.accounts.mentions import mentions_in, people
from jobs.accounts.models import Mail, User
from jobs.accounts.roles import Ability
from jobs.content.markdown import cut_at_word
from jobs.models import Action, Event, Job, Notification, Review, State
from jobs.monitoring import findings
from jobs.planning.contract import pipeline_of
from repair.queries import queue

Kind = Notification.Kind
STOPS = (Action.FAILED, Action.CHANGES_REQUESTED)
TO_A_GATE = (Action.REVIEW_REQUESTED, Action.APPROVED, Action.APPROVED_IN_PART)
ASSIGNS = (Action.HANDED_OVER, Action.CONTRACT_CHANGED, Action.PROPOSED, Action.OWNER_CHANGED)
OF_JOBS = (*STOPS, *TO_A_GATE, *ASSIGNS, Action.FOUND)
SEND_ON = (Action.RERUN, Action.RESUMED, Action.EDITED)
LONGEST_QUOTED = 300


@dataclass(frozen=True)
class Notice:
    user: User
    kind: Notification.Kind
    job: Job
    text: str
    link: str
    mail: tuple[Mail, ...]
    """It is mailed to those who have made any of these choices."""
    only_by_mail: bool = False


def addressed_by(event: Event) -> Iterator[Notice]:
    """Yield a notice for each person whom a comment or a note mentions, or replies to."""
    assert event.job
    job, thread = event.job, event.detail.get("thread")
    kinds: dict[User, Notification.Kind] = {}
    if thread:
        earlier = Event.objects.filter(job__page=job.page_id, action=Action.COMMENTED)
        writers = set(earlier.filter(detail__thread=thread).values_list("user", flat=True))
        kinds |= {user: Kind.REPLY for user in people() if user.pk in writers}
    kinds |= {user: Kind.MENTION for _, user in mentions_in(event.reason) if user}
    link = job.get_absolute_url() + (f"#thread-{thread}" if thread else "#timeline")
    for user, kind in kinds.items():
        if user.pk != event.user_id:
            verb = "mentioned you on" if kind == Kind.MENTION else "replied on"
            said = cut_at_word(event.reason, LONGEST_QUOTED)
            text = f"{event.actor} {verb} “{job.page.title}”: {said}"
            yield Notice(user, kind, job, text, link, (Mail.MENTIONS,))


def news_in(events: Sequence[Event]) -> Iterator[Notice]:
    """Yield the notices of events that stop a job, hand it over or bring it to a gate."""
    events = [event for event in events if event.job and event.job.is_open]
    senders = _senders({e.job_id for e in events if e.action in STOPS})
    at_a_gate = {
        e.job_id for e in events if e.action in TO_A_GATE and e.job and _is_at_a_gate(e.job)
    }
    read = set(Review.objects.filter(job__in=at_a_gate).values_list("job", "gate", "reviewer"))
    for user in people() if events else ():
        theirs, told_of_stop = _reviewable_among(at_a_gate, user), set()
        for event in events:
            job = event.job
            if job is None or event.user_id == user.pk:
                continue
            if event.action in STOPS:
                for notice in _of_a_stop(user, event, job, senders.get(job.pk)):
                    told_of_stop.add(job.pk)
                    yield notice
            elif event.action in TO_A_GATE and job.pk in theirs:
                yield from _of_a_review(user, job, read)
            elif event.action == Action.FOUND and _keeps_waiting(user, job):
                text = f"“{job.page.title}” has a fault on the live page. {event.reason}"
                yield Notice(user, Kind.FINDING, job, text, job.get_absolute_url(), (Mail.MINE,))
            elif event.action in ASSIGNS and _is_given(user, event, job):
                # A failure that its rule routes is one piece of news.
                is_told = event.action == Action.OWNER_CHANGED and job.pk in told_of_stop
                if not (is_told and Mail.MINE in user.wanted_mail):
                    yield replace(_of_a_hand_over(user, event, job), only_by_mail=is_told)


def _of_a_stop(user: User, event: Event, job: Job, sender: int | None) -> Iterator[Notice]:
    if not (job.in_repair and job.failure and Ability.REPAIR in user.abilities):
        return
    holder, sent_it = job.claimed_by_id or job.owner_id, sender == user.pk
    is_theirs = holder == user.pk or (sent_it and job.claimed_by_id is None)
    for_their_team = holder is None and any(team.pk == job.team_id for team in user.teams.all())
    mail = (*([Mail.MINE] if is_theirs else []), *([Mail.TEAM] if for_their_team else []))
    if not mail:
        return
    if event.action == Action.CHANGES_REQUESTED:
        kind, what = Kind.CHANGES, "was sent back"
    else:
        kind, what = Kind.FAILED, "has stopped again" if sent_it else "has stopped"
    text = f"“{job.page.title}” {what}. {job.failure.summary}"
    yield Notice(user, kind, job, text, job.get_absolute_url(), mail, only_by_mail=not is_theirs)


def _of_a_review(user: User, job: Job, read: set[tuple[int, str, int]]) -> Iterator[Notice]:
    for gate in pipeline_of(job).gates:
        if gate.step_name == job.step:
            is_back = (job.pk, gate.name, user.pk) in read
            what = "is back for" if is_back else "needs"
            text = f"“{job.page.title}” {what} its {gate.label.lower()}."
            mail = (Mail.REVIEWS, Mail.MY_GATES) if gate.reviewers or is_back else (Mail.REVIEWS,)
            yield Notice(user, Kind.REVIEW, job, text, f"{job.get_absolute_url()}review/", mail)


def _of_a_hand_over(user: User, event: Event, job: Job) -> Notice:
    title, by_rule = f"“{job.page.title}”", event.action == Action.OWNER_CHANGED
    what = f"{title} is now yours." if by_rule else f"{event.actor} gave you {title}."
    text = f"{what} {event.reason}".strip()
    return Notice(user, Kind.HAND_OVER, job, text, job.get_absolute_url(), (Mail.HANDED,))


def _is_at_a_gate(job: Job) -> bool:
    return bool(job.state == State.AWAITING_REVIEW)


def _senders(job_ids: set[int | None]) -> dict[int, int | None]:
    """Return who last sent each job on. A batch has a report of its own, so it counts as nobody."""
    sent = Event.objects.filter(job__in=job_ids, action__in=SEND_ON).order_by("id")
    rows = sent.values_list("job", "user", "batch")
    return {job: None if batch else user for job, user, batch in rows}


def _keeps_waiting(user: User, job: Job) -> bool:
    """Say whether a faulty page's job waits outside the repair queue, and is this person's.

    It belongs to whoever has claimed it, owns it, or else last did something to it.
    """
    if job.in_repair or not findings.on_waiting_jobs().filter(page=job.page_id, job=job).exists():
        return False
    acted = job.events.exclude(user=None).exclude(action=Action.RECHECK_ASKED).order_by("id")
    last = acted.values_list("user", flat=True)
    return user.pk == (job.claimed_by_id or job.owner_id or last.last())


def _is_given(user: User, event: Event, job: Job) -> bool:
    given = {change["field"] for change in event.changes if change["new"] == user.username}
    return ("claimed_by" in given and job.claimed_by_id == user.pk) or (
        "owner" in given and job.owner_id == user.pk
    )


def _reviewable_among(job_ids: set[int | None], user: User) -> set[int]:
    if not job_ids:
        return set()
    jobs = Job.objects.filter(queue.reviewable_by(Actor.of(user)), pk__in=job_ids)
    return set(jobs.values_list("id", flat=True))
