"""The form in which a lead corrects a pipeline's templates and checks."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django import forms
from django.http import QueryDict

from jobs.content.fields import field_name, unix_lines
from jobs.models import PipelineVersion
from jobs.pipelines.bound import bind
from jobs.values import Fields, as_text, digest
from repair.actions.edit_pipeline import Edit
from repair.forms.field_checks import checkable_fields, in_words, inputs_for, with_check

USUAL_TEMPLATES = ("title", "seo_title", "path", "description", "body")
USUAL_LIMITS = ("title", "description", "body")
COPYING = [
    ("none", "Stay at their address"),
    ("featured", "The featured image is copied to the site"),
    ("all", "All are copied to the site"),
]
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
        markup = definition.markup
        label = "Hosts whose frames may stay, with commas between"
        self._add("frames", ", ".join(markup.frames), forms.CharField, label=label)
        label = "Stop a page that has a frame, a form or a shortcode which readers would not get"
        self._add("stops", markup.stops, forms.BooleanField, label=label)
        if bind(version.pk).site.folder is None:
            label = "Shortcodes that the site may run, with commas between"
            self._add("shortcodes", ", ".join(markup.shortcodes), forms.CharField, label=label)
        label = "Send the SEO title, meta description, canonical URL, noindex and images' alt text"
        self._add("seo", definition.seo, forms.BooleanField, label=label)
        label = "Images that are named by their address"
        self._add(
            "copy_images", definition.copy_images, forms.ChoiceField, label=label, choices=COPYING
        )
        self.checked = checkable_fields(definition)
        for name in self.checked:
            for key, (field, initial) in inputs_for(definition.fields.get(name)).items():
                self.fields[f"check-{key}-{name}"], self.initial[f"check-{key}-{name}"] = (
                    field,
                    initial,
                )
        self._add("version", version.number, forms.IntegerField, widget=forms.HiddenInput)
        self._add("reason", "", forms.CharField)

    def visible_fields(self) -> list[forms.BoundField]:
        return [each for each in super().visible_fields() if not each.name.startswith("check-")]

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

    @property
    def typed(self) -> dict[str, str]:
        """The inputs that the person has changed."""
        sent = {name: unix_lines(self.data.get(name, "")) for name in self.fields}
        was = {n: as_text(value).strip() for n, value in self.initial.items()}
        was |= {name: "on" if self.initial[name] else "" for name in ("stops", "seo")}
        return {name: text for name, text in sent.items() if text.strip() != was[name]}

    @property
    def edit(self) -> Edit:
        data, stored = self.cleaned_data, self.definition.templates
        typed = {name: unix_lines(data[f"template-{name}"]) for name in self.templated}
        limits = {
            name: {end: data[f"{end}-{name}"] for end in ("min", "max") if data[f"{end}-{name}"]}
            for name in self.limited
        }
        lists = {
            key: data.get(key, "").replace(",", " ").split() for key in ("frames", "shortcodes")
        }
        markup = {**lists, "stops": data["stops"]}
        return Edit(
            # The form trims what it sends, which is no change.
            templates={
                n: stored[n] if stored.get(n, "").strip() == t else t for n, t in typed.items() if t
            },
            required=[name for name in map(str.strip, data["required"].split(",")) if name],
            limits={name: limit for name, limit in limits.items() if limit},
            fields=self._fields,
            markup={key: markup[key] for key in markup if key in self.changed_data} or None,
            seo=data["seo"] if "seo" in self.changed_data else None,
            copy_images=data["copy_images"] or None if "copy_images" in self.changed_data else None,
        )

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
        self.fields[name], self.initial[name] = kind(required=False, **options), initial
