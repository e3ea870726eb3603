"""The forms of an import in the browser."""

from collections.abc import Mapping
from pathlib import PurePath

from django import forms
from django.http import QueryDict

from jobs.content import details
from jobs.content.fields import STANDARD_LABELS, field_name
from jobs.content.markdown import SUFFIXES
from jobs.intake.normalise import USUAL_NAMES
from jobs.models import Site, Upload
from jobs.values import Fields
from repair.actions.start_pipeline import Draft
from repair.forms.choices import offer
from repair.forms.inputs import TemplateField
from repair.forms.site import AddressField
from repair.imports.uploads import definition_for

TEMPLATED = ("title", "path", "body")
OFFERED = (*STANDARD_LABELS, "slug", "url", *details.NAMES, "image_alt", *USUAL_NAMES)
LEFT_OUT = "-"


class DraftForm(forms.Form):
    """The form for a new pipeline. It starts from a guess that publishes the file as it is."""

    label = forms.CharField(label="Name", max_length=100)
    key = forms.ChoiceField(label="The column that tells rows apart")
    site = forms.ChoiceField(required=False)
    base_url = AddressField(
        label="Or the address of a new static site",
        required=False,
        widget=forms.TextInput({"placeholder": "https://example.com"}),
    )
    title_template = TemplateField("Title", 1, "Empty takes the field “title” as it is.")
    path_template = TemplateField(
        "URL path", 1, "“| slug” makes a value fit for a URL. Empty takes “url” or “slug”."
    )
    body_template = TemplateField("Text", 4, "Markdown. Empty takes the field “body” as it is.")
    required = forms.MultipleChoiceField(
        label="A row stops for repair if it has no",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    approval = forms.BooleanField(label="Another person approves each page first", required=False)

    def __init__(self, upload: Upload, data: QueryDict | None = None) -> None:
        super().__init__(data, label_suffix="")
        self.columns = {each["field"]: each["heading"] for each in upload.columns if each["field"]}
        sites = Site.objects.taking_pages().order_by("name").values_list("name", flat=True)
        offer(self, "key", self.columns.items())
        offer(self, "required", self.columns.items())
        offer(self, "site", [("", "Choose one" if sites else "None yet"), *((n, n) for n in sites)])
        templates = upload.draft.get("templates", {})
        self.initial = upload.draft | {f"{n}_template": text for n, text in templates.items()}
        if PurePath(upload.name).suffix.lower() in (".zip", *SUFFIXES):
            del self.fields["key"]

    def draft(self, renamed: Mapping[str, str]) -> Draft:
        """Return the draft. Its key and what it requires follow the columns that are `renamed`."""
        data = dict(self.cleaned_data)
        data["templates"] = {n: text for n in TEMPLATED if (text := data.pop(f"{n}_template"))}
        data["required"] = list(filter(None, (renamed.get(n, n) for n in data["required"])))
        data["key"] = renamed.get(key := data.get("key", ""), key) or key
        if data["base_url"] and "site" not in self.changed_data:
            data["site"] = ""  # It was only the guess.
        return Draft(**data)


class ReadingForm(forms.Form):
    """Which field each column is, and how to read what has two readings."""

    date_order = forms.ChoiceField(
        label="03/04/2027 is",
        required=False,
        choices=[
            ("", "For an editor to say"),
            ("day-first", "3 April"),
            ("month-first", "4 March"),
        ],
    )
    decimal_mark = forms.ChoiceField(
        label="1,234 in a number field is",
        required=False,
        choices=[
            ("", "For an editor to say"),
            (".", "Over a thousand"),
            (",", "A little over one"),
        ],
    )
    sheet = forms.ChoiceField(label="Sheet of the workbook", required=False)

    def __init__(self, upload: Upload, data: QueryDict | None = None) -> None:
        super().__init__(data, label_suffix="")
        self.definition = definition = definition_for(upload)
        self.initial = definition.source.model_dump(include={"date_order", "decimal_mark", "sheet"})
        sheets = dict.fromkeys(filter(None, [*upload.sheets, definition.source.sheet]))
        offer(self, "sheet", [("", "The best fit"), *((name, name) for name in sheets)])
        if len(sheets) < 2:
            del self.fields["sheet"]
        known = [*OFFERED, *sorted(definition.named_fields)]
        self.columns = list({column["name"]: column for column in upload.columns}.values())
        for column in self.columns:
            names = dict.fromkeys([column["name"], *filter(None, [column["field"]]), *known])
            self.fields[f"column-{column['name']}"] = forms.ChoiceField(
                label=column["heading"],
                choices=[*((name, name) for name in names), (LEFT_OUT, "(leave it out)")],
            )
            self.initial[f"column-{column['name']}"] = column["field"] or LEFT_OUT

    def mapping(self) -> list[tuple[forms.BoundField, list[str]]]:
        return [(self[f"column-{column['name']}"], column["examples"]) for column in self.columns]

    def settings(self) -> list[forms.BoundField]:
        return [field for field in self if not field.name.startswith("column-")]

    @property
    def renamed(self) -> dict[str, str]:
        """From each field whose column the person has made another, to that other."""
        changed = (name for name in self.changed_data if name.startswith("column-"))
        return {self.initial[name]: field_name(self.cleaned_data[name]) for name in changed}

    @property
    def reading(self) -> Fields:
        columns = dict(self.definition.source.columns)
        for column in self.columns:
            if (name := f"column-{column['name']}") in self.changed_data:
                columns[column["name"]] = field_name(self.cleaned_data[name])
        return {field.name: self.cleaned_data[field.name] for field in self.settings()} | {
            "columns": columns
        }
