"""The form in which a lead corrects a pipeline's templates and checks."""

import re
from dataclasses import asdict
from typing import Any

from django import forms
from django.http import QueryDict

from jobs.content.fields import field_name, unix_lines
from jobs.models import PipelineVersion
from jobs.pipelines.bound import bind
from jobs.values import as_text, digest
from repair.actions.edit_pipeline import Edit

USUAL_TEMPLATES = ("title", "path", "description", "body")
USUAL_LIMITS = ("title", "description", "body")
LIQUID_MARKUP = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)


class PipelineForm(forms.Form):
    def __init__(self, version: PipelineVersion, data: QueryDict | None = None) -> None:
        super().__init__(data, label_suffix="")
        self.definition = definition = bind(version.pk).definition
        self.templated = list(dict.fromkeys([*USUAL_TEMPLATES, *sorted(definition.templates)]))
        self.limited = list(dict.fromkeys([*USUAL_LIMITS, *sorted(definition.limits)]))
        for name in self.templated:
            text = definition.templates.get(name, "")
            rows = text.count("\n") + (3 if name == "body" else 1)
            attrs = {"rows": min(rows, 16), "class": "code"}
            label = f"{definition.label_of(name)} template"
            self._add(
                f"template-{name}", text, forms.CharField, label=label, widget=forms.Textarea(attrs)
            )
        required = ", ".join(definition.required)
        self._add(
            "required", required, forms.CharField, label="Required fields, with commas between"
        )
        for name in self.limited:
            for end, words in (("min", "at least"), ("max", "at most")):
                value = getattr(definition.limits.get(name), end, None)
                label = f"{definition.label_of(name)}: {words} (characters)"
                self._add(f"{end}-{name}", value, forms.IntegerField, label=label, min_value=1)
        self._add("version", version.number, forms.IntegerField, widget=forms.HiddenInput)
        self._add("reason", "", forms.CharField)

    def suggest(self, template: str, wrong: str, meant: str) -> None:
        """Start from the template with one variable replaced, outside its plain text."""
        if wrong and meant == field_name(meant) and template in self.definition.templates:
            variable = re.compile(rf"\b{re.escape(wrong)}\b")
            text = self.definition.templates[template]
            self.initial[f"template-{template}"] = LIQUID_MARKUP.sub(
                lambda m: variable.sub(meant, m[0]), text
            )

    @property
    def typed(self) -> dict[str, str]:
        """The inputs that the person has changed."""
        sent = {name: unix_lines(self.data.get(name, "")) for name in self.fields}
        return {
            n: text for n, text in sent.items() if text.strip() != as_text(self.initial[n]).strip()
        }

    @property
    def edit(self) -> Edit:
        data, stored = self.cleaned_data, self.definition.templates
        typed = {name: unix_lines(data[f"template-{name}"]) for name in self.templated}
        limits = {
            name: {end: data[f"{end}-{name}"] for end in ("min", "max") if data[f"{end}-{name}"]}
            for name in self.limited
        }
        return Edit(
            # The form trims what it sends, which is no change.
            templates={
                n: stored[n] if stored.get(n, "").strip() == t else t for n, t in typed.items() if t
            },
            required=[name for name in map(str.strip, data["required"].split(",")) if name],
            limits={name: limit for name, limit in limits.items() if limit},
        )

    @property
    def stamp(self) -> str:
        """A digest of the edit, which tells whether it is the one that was tried."""
        return digest(asdict(self.edit))

    def _add(self, name: str, initial: object, kind: type[forms.Field], **options: Any) -> None:
        self.fields[name], self.initial[name] = kind(required=False, **options), initial
