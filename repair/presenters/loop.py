"""The list that an editor is working through, and the jobs that they have sent on from it."""

from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlsplit

from django.http import HttpRequest, QueryDict
from django.urls import reverse
from django.utils.http import urlencode

from jobs.models import Job
from jobs.values import Fields
from repair.forms.batch import selection_in

PARAMETER, SENT, MOST_WATCHED = "from", "sent_on", 50
PLAIN = {("list", "queue"), ("tab", "all")}


@dataclass(frozen=True)
class Origin:
    """It travels in the job's address, so that two tabs can work through two lists."""

    query: str = ""

    @classmethod
    def of_list(cls, name: str, given: QueryDict) -> Self:
        named = selection_in(given)
        pairs = {"list": name, "tab": named.get("tab", "all"), **named.get("filter", {})}
        return cls(urlencode([pair for pair in pairs.items() if pair not in PLAIN]))

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        window = QueryDict(urlsplit(request.headers.get("HX-Current-URL", "")).query)
        given = QueryDict(request.GET.get(PARAMETER) or window.get(PARAMETER) or "")
        return cls.of_list("jobs" if given.get("list") == "jobs" else "queue", given)

    @property
    def selection(self) -> Fields:
        return selection_in(QueryDict(self.query))

    @property
    def suffix(self) -> str:
        return f"?{urlencode({PARAMETER: self.query})}" if self.query else ""

    @property
    def label(self) -> str:
        return "Jobs" if self.selection["list"] == "jobs" else "Repair queue"

    @property
    def url(self) -> str:
        query = QueryDict(self.query, mutable=True)
        [name] = query.pop("list", ["queue"])
        return f"{reverse(name)}?{query.urlencode()}".removesuffix("?")


def note_sent(request: HttpRequest, job: Job) -> None:
    watched = Job.objects.filter(pk__in=request.session.get(SENT, [])).open().order_by("id")
    earlier = [each.pk for each in watched if each.is_moving or each.in_repair]
    request.session[SENT] = [*earlier[-MOST_WATCHED:], job.pk]


def note_seen(request: HttpRequest, job: Job) -> None:
    if job.pk in (sent := request.session.get(SENT, [])):
        request.session[SENT] = [pk for pk in sent if pk != job.pk]


def sent_context(request: HttpRequest) -> dict[str, Any]:
    jobs = list[Job]()
    if sent := request.session.get(SENT):
        watched = Job.objects.filter(pk__in=sent).open().order_by("id")
        jobs += watched.select_related("page", "failure").defer("page__source")
    return {
        "stopped_again": [job for job in jobs if job.in_repair],
        "any_under_way": any(job.is_moving and not job.is_scheduled for job in jobs),
        "origin": Origin.of(request),
    }
