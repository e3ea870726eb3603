"""The job page's form: one labelled input for each field of the page."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django import forms
from django.http import QueryDict

from jobs.content.checks import ADVISED_MAX
from jobs.content.diffs import merged
from jobs.content.fields import unix_lines
from jobs.engine.preview import fields_to_be
from jobs.errors import Refusal
from jobs.models import Override
from jobs.planning.plan import Plan
from jobs.values import Fields, Value, as_text
from repair.actions.overrides import as_typed, cleaned, editable_fields
from repair.forms import inputs
from repair.forms.suggestions import Suggestion, suggestions_for

HELP = {
    "path": "Where the page lives on the site, such as /guides/my-page/.",
    "seo_title": "The title in search results. Leave it empty to use the page's own.",
    "description": "Shown under the title in search results.",
    "brief": "What the page must cover, for whoever writes it. Readers never see it.",
    "body": "Markdown.",
    "canonical": "Leave it empty, unless another page is the original of this one.",
    "robots": "“noindex” keeps the page out of search engines and the sitemap.",
    "review_by": "A date such as 2027-03-31. Once it has passed, the live page gets a job.",
}
LAST = ("canonical", "robots", "review_by")
LONGEST_ONE_LINER, LONG_TEXT = 100, 500


@dataclass(frozen=True)
class Row:
    """All that the page shows about one field."""

    name: str
    input: forms.BoundField
    seen: str
    problems: list[Fields]
    limit: int | None
    limit_is_advice: bool
    override: Override | None
    beneath: str
    beneath_changed: bool
    resetting: bool
    suggestions: list[Suggestion]
    waivable: list[str]
    is_unsaved: bool
    saved: str
    clashes: bool
    """The saved value changed while this person was typing theirs."""
    is_merged: bool
    """It did, but in other passages, and the input now holds both changes."""

    @property
    def is_written_here(self) -> bool:
        """Whether it is a person's own writing, which a reset could only erase."""
        return self.name in ("brief", "body")

    @property
    def is_long(self) -> bool:
        """Whether it is a text that needs a tall editor."""
        return len(self.saved) > LONG_TEXT or self.saved.count("\n") > LONG_TEXT // 40

    @property
    def is_short(self) -> bool:
        """Whether it is short enough for two such to fit side by side."""
        has_more = self.problems or self.override or self.is_unsaved
        plain = not (has_more or self.name in ("title", "path"))
        return (
            plain and self.input.widget_type in ("text", "select") and len(self.input.value()) < 40
        )


class RepairForm(forms.Form):
    """The form that edits a job's fields.

    Each input travels with a digest of the value that it showed.

    So only what the person typed becomes an override, whatever has changed since, and a form that
    is sent back to them holds their text in those inputs and the latest values in the others.
    """

    reason = forms.CharField(
        widget=forms.TextInput(
            {
                "placeholder": "What you changed, and why",
                "autocomplete": "off",
                "list": "recent-reasons",
            }
        )
    )

    def __init__(self, plan: Plan, posted: QueryDict | None = None) -> None:
        self.plan, self.posted = plan, posted or QueryDict()
        self.current = fields_to_be(plan)
        failure = plan.job.failure
        self.problems = failure.mendable_problems if failure else []
        self.derived = {n for step in plan.pipeline.steps for n in step.writes} - set(self.current)
        self.names, self.has_merged = self._names(), False
        self.typed = {name: text for name in self.names if (text := self._typed(name)) is not None}
        shown = {
            f"f-{n}": self.typed.get(n, inputs.as_input(self.current.get(n))) for n in self.names
        }
        super().__init__(initial=shown | {"reason": self.posted.get("reason", "")}, label_suffix="")
        for name in self.names:
            self.fields[f"f-{name}"] = self._field(name)

    @cached_property
    def suggestions(self) -> list[Suggestion]:
        return suggestions_for(self.plan)

    @property
    def version(self) -> int:
        """The job's version as the person saw it. A request that names none has seen none."""
        text = self.posted.get("version", "")
        return int(text) if text.isdecimal() and len(text) < 10 else 0

    @property
    def button(self) -> str:
        return self.posted.get("do", "onward")

    @property
    def values(self) -> Fields:
        return {name: as_typed(self.plan, name, text) for name, text in self.typed.items()}

    @property
    def resets(self) -> list[str]:
        return [name for name in self.posted.getlist("reset") if name in self.plan.overrides]

    @cached_property
    def unsaved(self) -> list[str]:
        """The fields whose typed text is not what the page has."""
        return [name for name, value in self.values.items() if self._differs(name, value)]

    @property
    def changed(self) -> list[str]:
        """The fields that a save would set or reset."""
        return list(dict.fromkeys([*self.unsaved, *self.resets]))

    def refuse(self, refusal: Refusal) -> bool:
        """Show the refusal beside its input, and say whether it has one."""
        key = "reason" if refusal.field == "reason" else f"f-{refusal.field}"
        if key in self.fields:
            self.errors[key] = self.error_class([str(refusal)], field_id=self[key].auto_id)
        return key in self.fields

    def lock(self, *, but: Collection[str] | None) -> None:
        """Make every input read-only but those named. None locks nothing.

        They are not disabled, since text in a disabled input cannot be copied.
        """
        for name in [] if but is None else set(self.names) - set(but):
            self.fields[f"f-{name}"].widget.attrs["readonly"] = True

    def rows_at_fault(self) -> list[Row]:
        return [row for row in self.rows() if row.problems]

    def other_rows(self) -> list[Row]:
        return [row for row in self.rows() if not row.problems]

    def _names(self) -> list[str]:
        if task := self.plan.task:  # It is no page, so it has only what it came with.
            at_fault = [problem["field"] for problem in self.problems]
            names = [name for name in (*at_fault, *task.editable) if name in task.editable]
            return list(filter(self._is_plain, dict.fromkeys(names)))
        definition = self.plan.pipeline.definition
        used = definition.used_fields
        names = [
            *(problem["field"] for problem in self.problems),
            *(("title", "brief", "body") if self.plan.job.parked_at else ()),
            *("title", "path", "description", "body"),
            *(*definition.required, *definition.fields, *used, *sorted(self.current)),
            *(["seo_title"] if definition.seo else []),
            *LAST,
        ]
        # Text comes back to its author even if the job has since lost its reason to show the field.
        names += [key.removeprefix("f-") for key in self.posted if key.startswith("f-")]
        editable = editable_fields(self.plan)
        return sorted(
            (n for n in dict.fromkeys(names) if n in editable and self._is_plain(n)),
            key=lambda name: name in LAST,
        )

    def _is_plain(self, name: str) -> bool:
        return inputs.is_plain(self.current.get(name))

    def _typed(self, name: str) -> str | None:
        text = self.posted.get(f"f-{name}")
        seen = self.posted.get(f"seen-{name}") or inputs.seen(self.current.get(name))
        if text is None or inputs.seen(text) == seen:
            return None
        is_outdated = name == "body" and seen != inputs.seen(self.current.get(name))
        return (self._merged(text, seen) if is_outdated else None) or text

    def _merged(self, typed: str, seen: str) -> str | None:
        """Put into a typed text what others have since changed in other passages of it."""
        logged = self.plan.job.events.exclude(changes=[]).values_list("changes", flat=True)
        olds = (as_text(c["old"]) for changes in logged for c in changes if c["field"] == "body")
        base = next((old for old in olds if inputs.seen(old) == seen), None)
        both = base and merged(base, unix_lines(typed).rstrip(), as_text(self.current.get("body")))
        self.has_merged = bool(both)
        return both

    def _differs(self, name: str, value: Value) -> bool:
        try:
            return as_text(cleaned(self.plan, name, value)) != as_text(self.current.get(name))
        except Refusal:
            return True

    def _choices(self, name: str) -> dict[str, str]:
        if self.plan.task and isinstance(self.plan.source.get(name), bool):
            return {"true": "Yes", "false": "No"}
        if self.plan.chain:
            return dict(self.plan.chain.choices.get(name, ()))
        declared = self.plan.pipeline.definition.fields.get(name)
        is_one = declared and declared.choices and not isinstance(self.current.get(name), list)
        return {each: each for each in ["", *declared.choices]} if declared and is_one else {}

    def _field(self, name: str) -> forms.CharField:
        definition, value = self.plan.pipeline.definition, self.current.get(name)
        text = self.initial[f"f-{name}"]
        is_list = isinstance(value, list)
        attrs: dict[str, Any] = {"data-field": name, "autocomplete": "off"}
        if name in self.unsaved:
            attrs["data-sent-back"] = True
        if name in self.derived:
            attrs["placeholder"] = "Worked out when the job runs"
        kind = definition.fields[name].type if name in definition.fields else "text"
        widget: forms.Widget = forms.TextInput(attrs | inputs.attributes_for(kind, text))
        if choices := self._choices(name):
            widget = forms.Select(attrs, list(({text: text} | choices).items()))
        elif name == "body":
            widget = forms.Textarea(attrs | {"rows": min(max(text.count("\n") + 2, 8), 20)})
        elif (
            is_list
            or name in ("description", "brief")
            or (self.plan.chain and name in self.plan.chain.long)
            or "\n" in text
            or len(text) > LONGEST_ONE_LINER
        ):
            widget = forms.Textarea(attrs | {"rows": min(text.count("\n") + 2, 8)})
        if any(problem["field"] == name for problem in self.problems):
            widget.attrs["aria-describedby"] = f"id_f-{name}_problems"
        own_help = definition.fields[name].help if name in definition.fields else ""
        if name in definition.sensitive:
            own_help = f"{own_help} A change here needs a second person's approval.".strip()
        usual = HELP if self.plan.task is None else self.plan.chain.help if self.plan.chain else {}
        return forms.CharField(
            label=self.plan.label_of(name),
            help_text=own_help or ("One on each line." if is_list else usual.get(name, "")),
            widget=widget,
            required=False,
        )

    def rows(self) -> Iterator[Row]:
        beneath, limits = self.plan.beneath(), self.plan.pipeline.definition.limits
        for name in self.names:
            override, value = self.plan.overrides.get(name), self.current.get(name)
            limit = limits[name].max if name in limits else None
            clashes = name in self.typed and inputs.seen(value) not in (
                self.posted.get(f"seen-{name}", inputs.seen(value)),
                inputs.seen(self.typed[name]),
            )
            is_merged = name == "body" and self.has_merged
            yield Row(
                name=name,
                input=self[f"f-{name}"],
                seen=inputs.seen(value),
                problems=[problem for problem in self.problems if problem["field"] == name],
                limit=limit or (None if self.plan.task else ADVISED_MAX.get(name)),
                limit_is_advice=limit is None,
                override=override,
                beneath=as_text(beneath.get(name)),
                beneath_changed=bool(
                    override and (override.is_disputed or override.outdated_by(beneath.get(name)))
                ),
                resetting=name in self.resets,
                suggestions=[each for each in self.suggestions if each.field == name],
                waivable=list(
                    {
                        p["code"]: None
                        for p in self.problems
                        if p["field"] == name and self.plan.may_waive(p)
                    }
                ),
                is_unsaved=name in self.unsaved,
                saved=inputs.as_input(value),
                clashes=clashes and not is_merged,
                is_merged=is_merged,
            )
