"""The filters of lists.

They live in the address, so that a list can be shared. What cannot be read is left out.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, time
from typing import Any, Generic, TypeVar

from django import forms
from django.db.models import Model, Q, QuerySet, Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan

from jobs.accounts.actors import SYSTEM
from jobs.db.searching import ChangesHold, Holds, holding
from jobs.errors import Refusal
from jobs.models import Event, Job, Pipeline
from repair.queries import searching
from repair.queries.audit import failure_holds
from repair.queries.counting import JobSet
from repair.queries.drilldown import Figure
from repair.queries.source_changes import absences, disagreements
from repair.queries.statuses import WAITS, with_status

Row = TypeVar("Row", bound=Model)

MANY = 5000


def _text(length: int = 150) -> forms.CharField:
    return forms.CharField(required=False, max_length=length)


class Filter(forms.Form, Generic[Row]):
    lookups: dict[str, str]
    numbered: str
    """The column that a number in the search is also looked for in."""

    q = _text(200)

    @property
    def given(self) -> dict[str, Any]:
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value}

    def check(self) -> None:
        """Refuse a filter that cannot be read.

        Scripts and batches must not act on more than was asked for.
        """
        for name, errors in self.errors.items():
            raise Refusal(f"{name}: {errors[0]}", field=name)

    def condition(self, name: str, value: Any) -> Q:
        return Q(**{self.lookups[name]: value})

    def conditions(self, but: str = "") -> Iterator[tuple[str, Q]]:
        for name, value in self.given.items():
            if name == "q":
                yield name, self.search(value)
            elif name != but:
                yield name, self.condition(name, value)

    def search(self, text: str) -> Q:
        return Q(*map(self.containing, text.split()))

    def containing(self, word: str) -> Q:
        raise NotImplementedError

    def numbered_as(self, word: str) -> Q:
        return Q(**{self.numbered: int(word)}) if word.isdecimal() and len(word) < 18 else Q()

    def narrow(self, rows: QuerySet[Row]) -> QuerySet[Row]:
        return rows.filter(*(condition for _, condition in self.conditions()))


class JobFilter(Filter[Job]):
    lookups = {
        "site": "pipeline__site__name",
        "team": "team__name",
        "escalated": "escalations__gte",
        **{name: name for name in ("stage", "step", "code", "priority", "held")},
    }
    uncountable = ("q", "figure", "escalated", "snoozed", "disputed", "row")
    all_have_failed = matches_many = False
    numbered = "pk"
    kept = ("code", "stage", "cause", "held", "escalated", "snoozed", "figure", "disputed", "row")
    """Links set these, and the search form passes them on."""

    pipeline, site, team, code = _text(), _text(), _text(), _text()
    state, stage, step = _text(), _text(), _text()
    priority = forms.IntegerField(required=False, min_value=1, max_value=4)
    held = forms.BooleanField(required=False, widget=forms.HiddenInput)  # It reads 0 as no.
    cause = forms.RegexField(r"^[^:]*:[^:]*:[^:]*$", required=False, max_length=300)

    escalated = forms.BooleanField(required=False, widget=forms.HiddenInput)
    snoozed = forms.BooleanField(required=False, widget=forms.HiddenInput)
    figure = _text(2000)
    disputed = _text()
    """A field in which the page's correction differs from its source, or * for any."""
    row = forms.ChoiceField(required=False, choices=[(each, each) for each in ("gone", "back")])

    def clean_figure(self) -> Figure | None:
        try:
            return Figure.read(text) if (text := self.cleaned_data["figure"]) else None
        except ValueError:
            raise forms.ValidationError("This is not a figure of the dashboard.") from None

    def condition(self, name: str, value: Any) -> Q:
        if isinstance(value, Figure):
            return value.jobs
        if name == "snoozed":
            return Q(snoozed_until__isnull=False)
        if name in ("disputed", "row"):
            rows = disagreements(field=value.strip("*")) if name == "disputed" else absences(value)
            return Q(page__in=rows.values("page"))
        if name == "state":
            return with_status(value)
        if name == "pipeline":  # A task's jobs run in their pages' own pipelines.
            found = Pipeline.objects.filter(name=value).values_list("id", "is_task").first()
            return Q(**{"task" if found[1] else "pipeline": found[0]}) if found else Q(pk=None)
        if name != "cause":
            return super().condition(name, value)
        step, code, field = value.split(":")
        return Q(step=step, code=code, field=field)

    def search(self, text: str) -> Q:
        """Find jobs by words, by the URLs among them, or by the name of their problem."""
        found = Q()
        for word in text.split():
            path = searching.path_in(word)
            found &= self.containing(path or word) | (searching.wanting(path) if path else Q())
        return found | searching.with_problem(text)

    def containing(self, word: str) -> Q:
        """Return the condition for jobs whose failure or page holds a word.

        Each half has its index, which a condition across the join could not use.
        """
        if self.all_have_failed and self.matches_many:
            # PostgreSQL takes any word for a rare one, and would sort all the jobs that have it.
            return Q(GreaterThan(StrIndex("words", Value(word.casefold())), 0)) | self.numbered_as(
                word
            )
        failed = Q(failure__isnull=False, words__contains=word.casefold()) | self.numbered_as(word)
        if self.all_have_failed:
            return failed
        named = Q(*(holding(f"page__{c}", word) for c in ("title", "key", "path")), _connector=Q.OR)
        ids = [Job.objects.filter(each).values("id") for each in (named, failed)]
        return Q(pk__in=ids[0].union(ids[1]))

    def narrow_set(self, jobs: JobSet, *, but: str = "", matching: int = 0) -> JobSet:
        """Apply the filters. Give `matching`, if it is known, to read the first few of many."""
        self.all_have_failed, self.matches_many = jobs.all_have_failed, matching > MANY
        for name, condition in self.conditions(but):
            is_a_wait = name == "state" and self.given[name] in WAITS
            jobs = jobs.filter(condition, countable=name not in self.uncountable and not is_a_wait)
        return jobs


class EventFilter(Filter[Event]):
    lookups = {
        "actor": "actor",
        "action": "action",
        "job": "job",
        "batch": "batch",
        "since": "at__gte",
        "until": "at__lte",
    }
    searched = ("reason", "subject", "job__page__title")
    numbered = "job"

    actor, action = _text(), _text()
    job = forms.IntegerField(required=False, min_value=1, max_value=2**62)
    batch = forms.IntegerField(required=False, min_value=1, max_value=2**62)
    since, until = forms.DateField(required=False), forms.DateField(required=False)

    def containing(self, word: str) -> Q:
        texts = (Holds(column, word) for column in self.searched)
        found = Q(*texts, ChangesHold("changes", word), _connector=Q.OR)
        return found | failure_holds(word) | self.numbered_as(word)

    @property
    def asks_for_routine(self) -> bool:
        """Whether it names an action or an actor whose events may all be routine ones."""
        return "action" in self.given or self.given.get("actor") == SYSTEM.name

    def clean_since(self) -> datetime | None:
        return self._moment("since", time.min)

    def clean_until(self) -> datetime | None:
        return self._moment("until", time.max)

    def _moment(self, name: str, of_day: time) -> datetime | None:
        day = self.cleaned_data[name]
        return datetime.combine(day, of_day, UTC) if day else None
