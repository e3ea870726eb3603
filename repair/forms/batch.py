"""The form that says what a batch is to do. The stylesheet shows the inputs that go with it."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import QueryDict

from jobs.content.fields import is_internal, unix_lines
from jobs.models import Batch, Job, Priority, Scope
from jobs.planning.plan import Plan
from jobs.policy.routing import repairers_of
from jobs.values import Fields, Value, is_blank
from repair.actions.overrides import editable_fields
from repair.batches.operations import OFFERED, ON_JOBS, ON_PAGES, ON_TASKS
from repair.forms.choices import offer
from repair.queries.filters import JobFilter
from repair.queries.routed import one_of_each_routing

WAYS = [
    ("template", "A template"),
    ("value", "One value for all"),
    ("find", "Find and replace"),
    ("reset", "Drop people's edits"),
]
SCOPES = [
    (Scope.ONWARD, "From the step that failed"),
    (Scope.STEP, "Only as far as that step"),
    (Scope.JOB, "Every step afresh"),
]


def _ids_in(query: QueryDict, name: str) -> list[int | str]:
    """Read ids from an address. Points between them keep a long list short."""
    texts = (text for given in query.getlist(name) for text in given.split("."))
    return [int(text) if text.isdecimal() and len(text) < 19 else text for text in texts]


def numbers_in(query: QueryDict, name: str) -> list[int]:
    return [each for each in _ids_in(query, name) if isinstance(each, int)]


def selection_in(query: QueryDict) -> Fields:
    """Return the selection: the ticked rows, or with none everything that the list showed."""
    if ids := _ids_in(query, "job"):
        return {"list": query.get("list", "jobs"), "jobs": ids}
    filters = {name: query[name] for name in JobFilter.base_fields if query.get(name, "").strip()}
    return {"list": query.get("list", "queue"), "tab": query.get("tab", "all"), "filter": filters}


def _text(label: str, rows: int) -> forms.CharField:
    widget = forms.Textarea({"rows": rows, "class": "code", "spellcheck": "false"})
    return forms.CharField(label=label, required=False, strip=False, widget=widget)


class BatchForm(forms.Form):
    action = forms.ChoiceField(label="What to do", widget=forms.RadioSelect)
    field = forms.ChoiceField(label="Field", required=False)
    way = forms.ChoiceField(label="Change it by", choices=WAYS, widget=forms.RadioSelect)
    text = _text("New value", 3)
    find, replace = _text("Find, word for word", 1), _text("Replace with", 1)
    scope = forms.ChoiceField(label="Re-run", choices=SCOPES)
    to = forms.ChoiceField(label="To", required=False)
    priority = forms.ChoiceField(choices=[(each.name.lower(), each.label) for each in Priority])
    keep_source = forms.BooleanField(
        label="Keep what was imported",
        required=False,
        help_text="Each job's imported changes then carry on in a new job. "
        "Otherwise they are set aside with its edits.",
    )
    reason = forms.CharField(required=False, help_text="It goes on each job's record.")

    def __init__(self, jobs: QuerySet[Job], listed_in: str, data: QueryDict | None = None) -> None:
        super().__init__(data, label_suffix="")
        samples = list(one_of_each_routing(jobs).select_related("failure").order_by("id"))
        firsts = {job.pipeline_id: job for job in reversed(samples)}.values()
        self.plans = Plan.load_all([job for job in samples if job in firsts])
        labels = {
            name: plan.label_of(name) for plan in self.plans for name in editable_fields(plan)
        }
        names = [user.username for user in repairers_of(samples)]
        operations = {"queue": ON_JOBS, "pages": ON_PAGES}.get(listed_in, OFFERED)
        self.of_tasks = bool(self.plans) and all(plan.task for plan in self.plans)
        operations = ON_TASKS if self.of_tasks else operations
        offer(self, "action", [(operation.name, operation.label) for operation in operations])
        offer(self, "field", list(labels.items()))
        offer(self, "to", [*((name, name) for name in names), ("", "Nobody")])
        self.fields["reason"].widget.attrs.update(required=True, maxlength=2000, autocomplete="off")
        self.initial = {"way": "template", "priority": "high"} | self._likely_fix(
            operations[0].name
        )

    @property
    def variables(self) -> list[str]:
        fields = (item for plan in self.plans for item in plan.fields().items())
        names = (name for name, value in fields if not (is_internal(name) or is_blank(value)))
        return list(dict.fromkeys(names))

    @property
    def present_template(self) -> tuple[str, str] | None:
        """The label and the template of the field at fault, as a start for a new one."""
        name = self.initial.get("field", "")
        definition = self.plans[0].pipeline.definition if self.plans else None
        if definition and name in definition.templates:
            return definition.label_of(name), definition.templates[name]
        return None

    @property
    def arguments(self) -> Fields:
        data, way = self.cleaned_data, self.cleaned_data["way"]
        find, replace, text = (unix_lines(data[name]) for name in ("find", "replace", "text"))
        ways: dict[str, Fields] = {
            "find": {"find": find, "replace": replace},
            "reset": {"reset": True},
        }
        of_action: dict[str, Fields] = {
            "edit": {"field": data["field"], **ways.get(way, {way: text})},
            "rerun": {"scope": data["scope"]},
            "abandon": {"keep_source": True} if data["keep_source"] else {},
            "assign": {"to": data["to"]},
            "prioritise": {"priority": data["priority"]},
        }
        return of_action.get(data["action"], {})

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        needed = {"template": "text", "find": "find"}.get(data.get("way", ""))
        if data.get("action") == "edit" and needed and data.get(needed) == "":
            self.add_error(needed, "Fill this in.")
        return data

    def start_from(self, batch: Batch) -> None:
        given: dict[str, Value] = dict(batch.arguments)
        way = next((way for way, _ in WAYS if given.get(way) not in (None, False)), "template")
        text = given.get("template") or given.get("value")
        self.initial.update(given, action=batch.action, way=way, text=text, reason=batch.reason)

    def _likely_fix(self, otherwise: str) -> dict[str, str]:
        failure = self.plans[0].job.failure if self.plans else None
        if failure and failure.mendable_fields:
            return {"action": "edit", "field": failure.mendable_fields[0]}
        return {"action": otherwise}


class StartForm(forms.Form):
    per_day = forms.IntegerField(required=False)
    leave_failing = forms.BooleanField(required=False)
