"""Forms for the terms of a contract: to change them, and to propose a job with them."""

from collections.abc import Iterable
from typing import Any, get_args
from uuid import uuid4

from django import forms
from django.http import QueryDict
from django.utils.text import capfirst

from jobs.accounts.models import User
from jobs.content.fields import unix_lines
from jobs.models import Job, Pipeline
from jobs.models.page import TITLE_LENGTH
from jobs.pipelines.base_schema import PriorityName
from jobs.pipelines.bound import step_label
from jobs.pipelines.gates import step_name_of
from jobs.planning.contract import RISKS, contract_of
from jobs.policy.priority import KINDS
from jobs.policy.routing import repairers, repairers_of
from jobs.sdk import Effect
from jobs.values import Fields, is_blank
from repair.actions.contract_changes import known_gates
from repair.forms.contract_labels import LABELS

EFFECTS = [(effect.value, capfirst(effect.label)) for effect in Effect]


class TextField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": 2}), required=False, **options)

    def to_python(self, value: Any) -> Any:
        return unix_lines(super().to_python(value) or "")


class LinesField(TextField):
    def __init__(self) -> None:
        super().__init__(help_text="One on each line.")

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).split("\n") if line.strip()]


def _choice(values: Any, blank: str) -> forms.ChoiceField:
    choices = [(value, value.replace("_", " ").capitalize()) for value in values]
    return forms.ChoiceField(choices=[("", blank), *choices], required=False)


def _ticks(choices: Any = (), help_text: str = "") -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        choices=choices, widget=forms.CheckboxSelectMultiple, required=False, help_text=help_text
    )


class TermsForm(forms.Form):
    goal = TextField()
    kind = _choice(KINDS, "Not set")
    cluster = forms.CharField(required=False)
    topic = forms.CharField(required=False)
    demand = forms.IntegerField(required=False, min_value=0, help_text="Such as searches a month.")
    reader = forms.CharField(required=False)
    question = forms.CharField(required=False)
    references = LinesField()
    link_targets = LinesField()
    evidence = LinesField()
    completion = LinesField()
    notes = TextField()
    output_format = forms.CharField(required=False)
    owner = forms.ChoiceField(required=False)
    priority = _choice(get_args(PriorityName), "By the rules")
    risk = _choice(RISKS, "The pipeline's")
    due = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    publish_after = forms.DateTimeField(
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local", "step": 1}, "%Y-%m-%dT%H:%M:%S"),
        help_text="In UTC.",
    )

    def __init__(self, *args: Any, owners: Iterable[User], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        self._offer("owner", [("", "Nobody"), *((str(user), str(user)) for user in owners)])
        for name in self.fields.keys() & LABELS.keys():
            self.fields[name].label = LABELS[name]

    @property
    def terms(self) -> Fields:
        given = {name: value for name, value in self.cleaned_data.items() if name in LABELS}
        for name in ("due", "publish_after"):
            given[name] = given[name].isoformat() if given[name] else ""
        return given | {"priority": given["priority"] or None}

    def _offer(self, name: str, choices: Any) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = choices


class ProposalForm(TermsForm):
    title = forms.CharField(label="Working title", max_length=TITLE_LENGTH)
    pipeline = forms.ModelChoiceField(
        Pipeline.objects.filter(removed=False, is_task=False).order_by("label"),
        empty_label="Choose one",
    )
    # Chosen when the form is shown, so that sending it twice proposes one job.
    key = forms.SlugField(
        widget=forms.HiddenInput, max_length=40, initial=lambda: f"proposal-{uuid4().hex[:12]}"
    )
    field_order = ["title", "pipeline"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, owners=repairers(), **kwargs)
        self.fields["pipeline"].label_from_instance = lambda each: each.label  # type: ignore[attr-defined]

    @property
    def terms(self) -> Fields:
        """The terms that were filled in. What is left empty comes from the pipeline."""
        return {name: value for name, value in super().terms.items() if not is_blank(value)}


class ContractForm(TermsForm):
    monitor_days = forms.IntegerField(min_value=0)
    retry_limit = forms.IntegerField(required=False, min_value=0)
    gates = _ticks()
    allowed = _ticks(EFFECTS)
    forbidden = _ticks(EFFECTS, "What is forbidden is not done, even if it is ticked above.")
    reason = forms.CharField()
    version = forms.IntegerField(widget=forms.HiddenInput)
    # The terms as the form showed them. Only what differs from these is the person's doing.
    shown = forms.JSONField(widget=forms.HiddenInput)

    def __init__(
        self, job: Job, data: QueryDict | None = None, typed: Fields | None = None
    ) -> None:
        self.current, owners = contract_of(job).model_dump(), repairers_of([job])
        if self.current["owner"] not in map(str, owners):  # Or every save would change the owner.
            self.current["owner"] = ""
        initial = {**self.current, **(typed or {}), "shown": self.current, "version": job.version}
        initial["publish_after"] = initial["publish_after"][:19]
        super().__init__(data, owners=owners, initial=initial)
        self._offer("gates", [(gate, step_label(step_name_of(gate))) for gate in known_gates(job)])
        self._offer("risk", [(risk, risk.capitalize()) for risk in RISKS])
        if self.current["kind"] not in ("", *KINDS):
            self._offer("kind", _choice([*KINDS, self.current["kind"]], "Not set").choices)

    @property
    def terms(self) -> Fields:
        shown = self.cleaned_data["shown"] if isinstance(self.cleaned_data["shown"], dict) else {}
        terms = {name: value for name, value in super().terms.items() if value != shown.get(name)}
        for name in terms.keys() & {"gates", "allowed", "forbidden"}:
            was, ticked = shown.get(name) or [], terms[name]
            kept = [each for each in self.current[name] if each in ticked or each not in was]
            terms[name] = kept + [each for each in ticked if each not in [*was, *kept]]
        return terms
