"""The pass that reads the audit log for what people have chosen to get by email.

A person's news is gathered into one message, so that an import which stops a thousand of their
jobs sends a few mails and not a thousand.
"""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Max
from django.db.models.functions import Coalesce
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.models import Mail, User
from jobs.accounts.roles import Ability
from jobs.models import Action, Event, Job, Message
from jobs.monitoring import findings
from jobs.planning.contract import pipeline_of
from repair.alerts.announcing import reachable_users
from repair.alerts.wording import DIGEST, whole_url
from repair.queries import bookmarks, queue

EVENTS_PER_PASS = 5000
MOST_LINES = 20
LEAST_GAP = timedelta(minutes=10)
STALE_AFTER = timedelta(days=1)
STOPS = (Action.FAILED, Action.CHANGES_REQUESTED)
TO_A_GATE = (Action.REVIEW_REQUESTED, Action.APPROVED, Action.APPROVED_IN_PART)
ASSIGNS = (Action.HANDED_OVER, Action.CONTRACT_CHANGED, Action.PROPOSED, Action.OWNER_CHANGED)

Line = tuple[str, str]


def gather_news() -> int:
    if not (users := reachable_users()):
        return 0
    with transaction.atomic():
        bookmark = bookmarks.locked("events")
        recent = Event.objects.filter(at__gte=timezone.now() - STALE_AFTER)
        end = bookmarks.safe_end(bookmark, Event.objects.all(), EVENTS_PER_PASS)
        events = recent.filter(pk__range=(bookmark.position + 1, end), job__isnull=False)
        telling = events.filter(action__in=[*STOPS, *TO_A_GATE, *ASSIGNS, Action.FOUND]).order_by(
            "id"
        )
        found = list(telling.select_related("job__page", "job__pipeline", "job__failure"))
        news = {user: list(dict.fromkeys(_lines_for(user, found))) for user in users}
        for user, lines in news.items():
            if lines:
                _add(user, lines)
        bookmark.position = end
        bookmark.save()
    return sum(map(len, news.values()))


def _lines_for(user: User, events: Sequence[Event]) -> Iterator[Line]:
    """Give a person's news: only what still holds, and never what they did themselves."""
    wanted = user.wanted_mail
    teams = [team.pk for team in user.teams.all() if Ability.REPAIR in user.abilities]
    told_of_stop = set()
    at_a_gate = {event.job_id for event in events if event.action in TO_A_GATE}
    theirs = _reviewable_among(at_a_gate, user)
    for event in events:
        job = event.job
        if job is None or not job.is_open or event.user_id == user.pk:
            continue
        title, url = f"“{job.page.title}”", whole_url(job.get_absolute_url())
        if event.action in ASSIGNS and Mail.HANDED in wanted and _is_given(user, event, job):
            if event.action != Action.OWNER_CHANGED:
                yield f"{event.actor} gave you {title}. {event.reason}".strip(), url
            elif job.pk not in told_of_stop:  # A failure that its rule routes is one piece of news.
                yield f"{title} is now yours. {event.reason}", url
        elif event.action in STOPS and job.in_repair and job.failure:
            holder = job.claimed_by_id or job.owner_id
            ours = Mail.TEAM in wanted and holder is None and job.team_id in teams
            if ours or (Mail.MINE in wanted and holder == user.pk):
                told_of_stop.add(job.pk)
                yield f"{title} has stopped. {job.failure.summary}", url
        elif event.action == Action.FOUND and Mail.MINE in wanted and _keeps_waiting(user, job):
            yield f"{title} has a fault on the live page. {event.reason}", url
        elif event.action in TO_A_GATE and job.pk in theirs:
            yield from (
                (f"{title} needs its {gate}.", f"{url}review/") for gate in _to_decide(user, job)
            )


def _keeps_waiting(user: User, job: Job) -> bool:
    """Say whether a faulty page's job waits outside the repair queue, and is this person's.

    It belongs to whoever has claimed it, owns it, or else last did something to it.
    """
    if not findings.on_waiting_jobs().filter(page=job.page_id, job=job).exists():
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


def _to_decide(user: User, job: Job) -> Iterator[str]:
    for gate in pipeline_of(job).gates:
        choices = [Mail.REVIEWS, Mail.MY_GATES] if gate.reviewers else [Mail.REVIEWS]
        if gate.step_name == job.step and not set(choices).isdisjoint(user.wanted_mail):
            yield gate.label.lower()


def _add(user: User, lines: Sequence[Line]) -> None:
    theirs = Message.objects.filter(user=user, type=DIGEST)
    message = theirs.select_for_update().filter(tries=0).first()
    if message is None:
        now = timezone.now()
        last = theirs.aggregate(at=Max(Coalesce("sent_at", "created_at")))["at"]
        due_at = max(now, last + LEAST_GAP) if last else now
        message = Message(user=user, type=DIGEST, due_at=due_at, data={"lines": [], "count": 0})
    new = [list(line) for line in lines if list(line) not in message.data["lines"]]
    shown = [*message.data["lines"], *new][:MOST_LINES]
    message.data = {"lines": shown, "count": message.data["count"] + len(new)}
    message.save()
