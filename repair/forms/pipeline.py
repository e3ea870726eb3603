"""The form in which a lead edits a pipeline."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django import forms
from django.http import QueryDict

from jobs.content.fields import field_name
from jobs.models import PipelineVersion
from jobs.pipelines.bound import bind
from jobs.pipelines.gates import STANDARD_GATES, gate_named
from jobs.policy.reviewers import active_reviewers
from jobs.values import Fields, digest
from repair.actions.edit_pipeline import Edit
from repair.actions.try_pipeline import columns_of
from repair.forms.field_checks import checkable_fields, in_words, inputs_for, with_check
from repair.forms.inputs import TemplateField

USUAL_TEMPLATES = ("title", "seo_title", "path", "description", "body")
USUAL_LIMITS = ("title", "description", "body")
COPYING = [
    ("none", "Stay at their address"),
    ("featured", "The featured image is copied to the site"),
    ("all", "All are copied to the site"),
]
AS_TYPED = ("label", "key", "seo", "copy_images")
SPARE_MAPPINGS = 2
LIQUID_MARKUP = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)


class PipelineForm(forms.Form):
    def __init__(self, version: PipelineVersion, data: QueryDict | None = None) -> None:
        super().__init__(data, label_suffix="")
        self.definition, self.site = bind(version.pk).definition, bind(version.pk).site
        self.columns = columns_of(version.pipeline)
        self.sections: dict[str, list[str]] = {}
        self._add_templates()
        self._add_checks()
        self._add_what_is_sent()
        self._add_reviews()
        self.section = "naming"
        self._add("label", version.pipeline.label, forms.CharField, label="Name", max_length=100)
        keys = dict.fromkeys(filter(None, [self.definition.key, *self.columns]))
        choices = [("", "id, key, slug or path"), *((name, name) for name in keys)]
        label, text = "The column that tells rows apart", "Its pages get their new keys at once."
        options: dict[str, Any] = {"label": label, "help_text": text, "choices": choices}
        self._add("key", self.definition.key or "", forms.ChoiceField, **options)
        self.section = ""
        self._add("version", version.number, forms.IntegerField, widget=forms.HiddenInput)
        self._add("reason", "", forms.CharField)

    def _add_templates(self) -> None:
        self.section, stored = "templates", self.definition.templates
        self.templated = list(dict.fromkeys([*USUAL_TEMPLATES, *sorted(stored)]))
        for name in self.templated:
            text = stored.get(name, "")
            rows = min(text.count("\n") + (4 if name == "body" else 1), 16)
            field = TemplateField(f"{self.definition.label_of(name)} template", rows)
            self._put(f"template-{name}", text, field)

    def _add_checks(self) -> None:
        self.section, definition = "checks", self.definition
        label = "Required fields, with commas between"
        self._add("required", ", ".join(definition.required), forms.CharField, label=label)
        self.limited = list(dict.fromkeys([*USUAL_LIMITS, *sorted(definition.limits)]))
        for name in self.limited:
            for end, words in (("min", "at least"), ("max", "at most")):
                value = getattr(definition.limits.get(name), end, None)
                label = f"{definition.label_of(name)}: {words} (characters)"
                self._add(f"{end}-{name}", value, forms.IntegerField, label=label, min_value=1)
        label = "Hosts whose frames may stay, with commas between"
        self._add("frames", ", ".join(definition.markup.frames), forms.CharField, label=label)
        label = "Stop a page that has a frame, a form or a shortcode which readers would not get"
        self._add("stops", definition.markup.stops, forms.BooleanField, label=label)
        self.section, self.checked = "fields", checkable_fields(definition, self.columns)
        for name in self.checked:
            for key, (field, initial) in inputs_for(definition.fields.get(name)).items():
                self._put(f"check-{key}-{name}", initial, field)

    def _add_what_is_sent(self) -> None:
        self.section, definition = "sent", self.definition
        label = "Send the SEO title, meta description, canonical URL, noindex and images' alt text"
        self._add("seo", definition.seo, forms.BooleanField, label=label)
        label = "Images that are named by their address"
        self._add(
            "copy_images", definition.copy_images, forms.ChoiceField, label=label, choices=COPYING
        )
        self.mappings = list(definition.site_fields.items())
        if self.site.folder is None:
            label, names = "Shortcodes that the site may run", definition.markup.shortcodes
            self._add("shortcodes", ", ".join(names), forms.CharField, label=label)
            self.mappings += [("", "")] * SPARE_MAPPINGS
        self.section = "mapping"
        ours = dict.fromkeys([*definition.site_fields.values(), *self.columns, *self.templated])
        choices = [("", "Nothing"), *((name, definition.label_of(name)) for name in ours)]
        for number, (theirs, name) in enumerate(self.mappings):
            self._add(f"theirs-{number}", theirs, forms.CharField, label="The site's field")
            self._add(f"ours-{number}", name, forms.ChoiceField, label="Is sent", choices=choices)

    def _add_reviews(self) -> None:
        self.section, definition = "reviews", self.definition
        ticks = {"widget": forms.CheckboxSelectMultiple}
        self.gates = [
            gate_named(n, definition) for n in {**dict.fromkeys(definition.gates), **STANDARD_GATES}
        ]
        choices = [(gate.name, gate.label) for gate in self.gates]
        label = "Each page waits for"
        kind = forms.MultipleChoiceField
        self._add("gates", definition.gates, kind, label=label, choices=choices, **ticks)
        names = active_reviewers()
        for gate in self.gates:
            choices = [(name, name) for name in sorted({*names, *gate.reviewers})]
            label = f"{gate.label} is decided only by"
            self._add(
                f"reviewers-{gate.name}",
                gate.reviewers,
                kind,
                label=label,
                choices=choices,
                **ticks,
            )
        label, text = "Pages to read for a whole set", "Empty allows no review by sample."
        options: dict[str, Any] = {"label": label, "help_text": text, "min_value": 1}
        self._add("review_sample", definition.review_sample, forms.IntegerField, **options)

    @property
    def inputs(self) -> dict[str, list[forms.BoundField]]:
        return {section: [self[name] for name in names] for section, names in self.sections.items()}

    @property
    def opened(self) -> set[str]:
        """The sections in which the person has changed something."""
        touched = {*self.changed_data, *self.errors} if self.is_bound else set()
        return {section for section, names in self.sections.items() if touched & {*names}}

    def field_checks(self) -> Iterator[tuple[str, str, list[forms.BoundField]]]:
        """Yield each field's label, its check in a few words, and the inputs for that."""
        for name in self.checked:
            declared = self.definition.fields.get(name)
            own = [self[f"check-{key}-{name}"] for key in inputs_for(declared)]
            yield self.definition.label_of(name), in_words(declared), own

    def suggest(self, template: str, wrong: str, meant: str) -> None:
        """Start from the template with one variable replaced, outside its plain text."""
        if wrong and meant == field_name(meant) and template in self.definition.templates:
            variable = re.compile(rf"\b{re.escape(wrong)}\b")
            text = self.definition.templates[template]
            self.initial[f"template-{template}"] = LIQUID_MARKUP.sub(
                lambda m: variable.sub(meant, m[0]), text
            )

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        for number in range(len(self.mappings)):
            if data.get(f"theirs-{number}") and not data.get(f"ours-{number}"):
                self.add_error(f"ours-{number}", "Choose a field, or empty the site's.")
        return data

    @property
    def typed(self) -> dict[str, Any]:
        """The inputs that the person has changed."""
        return {name: self[name].data for name in self.changed_data}

    @property
    def edit(self) -> Edit:
        data, changed = self.cleaned_data, set(self.changed_data)
        limits = {
            name: {end: data[f"{end}-{name}"] for end in ("min", "max") if data[f"{end}-{name}"]}
            for name in self.limited
        }
        lists = {k: data.get(k, "").replace(",", " ").split() for k in ("frames", "shortcodes")}
        markup = {**lists, "stops": data["stops"]}
        pairs = ((data[f"theirs-{n}"], data[f"ours-{n}"]) for n in range(len(self.mappings)))
        reviewers = {gate.name: f"reviewers-{gate.name}" for gate in self.gates}
        return Edit(
            templates=self._templates,
            required=[name for name in map(str.strip, data["required"].split(",")) if name],
            limits={name: limit for name, limit in limits.items() if limit},
            fields=self._fields,
            markup={key: markup[key] for key in markup if key in changed} or None,
            site_fields={theirs: ours for theirs, ours in pairs if theirs},
            gates=data["gates"] if "gates" in changed else None,
            reviewers={gate: data[name] for gate, name in reviewers.items() if name in changed},
            review_sample=data["review_sample"] or 0,
            **{name: data[name] for name in AS_TYPED if name in changed},
        )

    @property
    def _templates(self) -> dict[str, str]:
        stored = self.definition.templates
        typed = {name: self.cleaned_data[f"template-{name}"] for name in self.templated}
        # The form trims what it sends, which is no change.
        return {
            n: stored[n] if stored.get(n, "").strip() == t else t for n, t in typed.items() if t
        }

    @property
    def _fields(self) -> dict[str, Fields]:
        stored: dict[str, Fields] = {
            n: f.model_dump(exclude_unset=True) for n, f in self.definition.fields.items()
        }
        for name in self.checked:
            keys = {f"check-{key}-{name}": key for key in inputs_for(None)}
            if keys.keys() & set(self.changed_data):
                typed = {key: self.cleaned_data[input_name] for input_name, key in keys.items()}
                stored[name] = with_check(stored.get(name, {}), typed)
        return stored

    @property
    def stamp(self) -> str:
        """A digest of the edit, which tells whether it is the one that was tried."""
        return digest(asdict(self.edit))

    def _add(self, name: str, initial: object, kind: type[forms.Field], **options: Any) -> None:
        self._put(name, initial, kind(required=False, **options))

    def _put(self, name: str, initial: object, field: forms.Field) -> None:
        self.fields[name], self.initial[name] = field, initial
        self.sections.setdefault(self.section, []).append(name)
