"""The dashboard's choices. They live in the address, and what cannot be read is left out."""

from contextlib import suppress
from datetime import date, timedelta
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.utils import timezone

from repair.insights.scope import Scope

PERIODS = {"24h": "24 hours", "7": "7 days", "14": "14 days", "30": "30 days", "90": "90 days"}
USUAL_PERIOD = "14"


def _day() -> forms.DateField:
    bounds = [MinValueValidator(date(2000, 1, 1)), MaxValueValidator(date(2999, 1, 1))]
    return forms.DateField(required=False, validators=bounds)


def zone_named(name: str) -> ZoneInfo | None:
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(name)
    return None


class ScopeForm(forms.Form):
    period = forms.ChoiceField(choices=PERIODS, required=False)
    since, until = _day(), _day()
    zone = forms.CharField(required=False, max_length=60)
    pipeline = forms.CharField(required=False, max_length=60)
    site = forms.CharField(required=False, max_length=60)

    def clean_zone(self) -> ZoneInfo | None:
        name = self.cleaned_data["zone"]
        if name and not zone_named(name):
            raise forms.ValidationError("Name a time zone such as Europe/London.")
        return zone_named(name)

    def clean(self) -> dict[str, Any]:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            self.add_error("since", "The first day comes after the last.")
        return self.cleaned_data

    @property
    def chosen_period(self) -> str:
        """The period that was chosen, or "" for days of the reader's own choosing."""
        self.is_valid()
        data = self.cleaned_data
        return "" if data.get("since") or data.get("until") else data.get("period") or USUAL_PERIOD

    def scope(self, readers_zone: str) -> Scope:
        period, data = self.chosen_period, self.cleaned_data
        zone = data.get("zone") or zone_named(readers_zone) or ZoneInfo("UTC")
        which = {name: data.get(name, "") for name in ("pipeline", "site")}
        if period == "24h":
            return Scope.of_a_day_of_hours(zone, **which)
        last = data.get("until") or timezone.now().astimezone(zone).date()
        first = data.get("since") or last - timedelta(days=int(period or USUAL_PERIOD) - 1)
        return Scope.of_days(first, max(first, last), zone, **which)
