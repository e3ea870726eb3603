"""Filters live in the address, so that a list can be shared. What cannot be read is left out."""

from collections.abc import Sequence
from datetime import UTC, datetime, time
from typing import Any, Generic, TypeVar

from django import forms
from django.db.models import Model, Q, QuerySet

from jobs.errors import Refusal
from jobs.models import Event, Job, Pipeline
from repair.insights.behind import Figure

Row = TypeVar("Row", bound=Model)


def _text(length: int = 150) -> forms.CharField:
    return forms.CharField(required=False, max_length=length)


class Filter(forms.Form, Generic[Row]):
    lookups: dict[str, str]
    searched: Sequence[str]
    numbered: str
    """The column that a number in the search is also looked for in."""

    q = _text(200)

    @property
    def given(self) -> dict[str, Any]:
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value}

    def check(self) -> None:
        """For scripts and batches, which must not act on more than was asked for."""
        for name, errors in self.errors.items():
            raise Refusal(f"{name}: {errors[0]}", field=name)

    def condition(self, name: str, value: Any) -> Q:
        return Q(**{self.lookups[name]: value})

    def narrow(self, rows: QuerySet[Row], *, but: str = "") -> QuerySet[Row]:
        given = {name: value for name, value in self.given.items() if name != but}
        words = given.pop("q", "").split()
        rows = rows.filter(*(self.condition(name, value) for name, value in given.items()))
        for word in words:
            found = Q(
                *((f"{column}__icontains", word) for column in self.searched), _connector=Q.OR
            )
            is_id = word.isdecimal() and len(word) < 18
            rows = rows.filter(found | Q(**{self.numbered: int(word)}) if is_id else found)
        return rows


class JobFilter(Filter[Job]):
    lookups = {
        "site": "page__site__name",
        "team": "team__name",
        "code": "failure__code",
        "escalated": "escalations__gte",
        **{name: name for name in ("state", "stage", "step", "priority", "held")},
    }
    searched = ("page__title", "page__key", "page__path", "failure__message")
    numbered = "pk"
    kept = ("code", "stage", "cause", "held", "escalated", "figure")
    """Links set these, and the search form passes them on."""

    pipeline, site, team, code = _text(), _text(), _text(), _text()
    state, stage, step = _text(), _text(), _text()
    priority = forms.IntegerField(required=False, min_value=1, max_value=4)
    held = forms.BooleanField(required=False, widget=forms.HiddenInput)  # It reads 0 as no.
    cause = forms.RegexField(r"^[^:]*:[^:]*:[^:]*$", required=False, max_length=300)

    escalated = forms.BooleanField(required=False, widget=forms.HiddenInput)
    figure = _text(2000)

    def clean_figure(self) -> Figure | None:
        try:
            return Figure.read(text) if (text := self.cleaned_data["figure"]) else None
        except ValueError:
            raise forms.ValidationError("This is not a figure of the dashboard.") from None

    def condition(self, name: str, value: Any) -> Q:
        if isinstance(value, Figure):
            return value.jobs
        if name == "pipeline":  # A task's jobs run in their pages' own pipelines.
            found = Pipeline.objects.filter(name=value).values_list("id", "is_task").first()
            return Q(**{"task" if found[1] else "pipeline": found[0]}) if found else Q(pk=None)
        if name != "cause":
            return super().condition(name, value)
        step, code, field = value.split(":")
        return Q(failure__step=step, failure__code=code, failure__field=field)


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

    def clean_since(self) -> datetime | None:
        return self._moment("since", time.min)

    def clean_until(self) -> datetime | None:
        return self._moment("until", time.max)

    def _moment(self, name: str, of_day: time) -> datetime | None:
        day = self.cleaned_data[name]
        return datetime.combine(day, of_day, UTC) if day else None
