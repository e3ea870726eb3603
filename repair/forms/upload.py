"""The forms of an import in the browser."""

from typing import Any

from django import forms
from django.http import QueryDict

from jobs.content.fields import STANDARD_LABELS, field_name, unix_lines
from jobs.content.markdown import SUFFIXES
from jobs.content.publicity import MARKS
from jobs.intake.keys import USUAL_KEYS
from jobs.intake.normalise import USUAL_NAMES
from jobs.models import Site, Upload
from jobs.values import Fields
from repair.forms.choices import offer
from repair.imports.uploads import definition_for

TITLES = ("title", "post_title", "name", "headline", "heading", "h1")
TEXTS = ("body", "content", "text", "post_content", "description")
LEFT_OUT = "-"


def _template(label: str, rows: int, help_text: str = "") -> forms.CharField:
    widget = forms.Textarea({"rows": rows, "class": "code", "spellcheck": "false"})
    return forms.CharField(label=label, required=False, widget=widget, help_text=help_text)


class FirstPipelineForm(forms.Form):
    """The form for a first pipeline. It starts from a guess that publishes the file as it is."""

    label = forms.CharField(label="Name", max_length=100)
    key = forms.ChoiceField(label="The column that tells rows apart")
    site = forms.ChoiceField(required=False)
    base_url = forms.CharField(
        label="Address of a new site",
        required=False,
        widget=forms.TextInput({"placeholder": "https://example.com"}),
        help_text="Mendery writes its pages to a folder, and shows them under Sites.",
    )
    title_template = _template("Title", 1, "{{ name }} stands for the value in the column “name”.")
    path_template = _template("URL path", 1, "“| slug” makes a value fit for a URL.")
    body_template = _template(
        "Text", 8, "Markdown. Leave it empty to publish a column named “body” as it is."
    )
    required = forms.MultipleChoiceField(
        label="A row stops for repair if it has no",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    approval = forms.BooleanField(label="A reviewer approves each page first", required=False)

    def __init__(self, upload: Upload, data: QueryDict | None = None) -> None:
        super().__init__(data, label_suffix="")
        columns = {column["field"]: column["heading"] for column in upload.columns}
        sites = Site.objects.taking_pages().order_by("name").values_list("name", flat=True)
        offer(self, "key", columns.items())
        offer(self, "required", columns.items())
        offer(self, "site", [("", "A new one"), *((name, name) for name in sites)])
        stem, _, suffix = upload.name.rpartition(".")
        self.initial = {"label": (stem or suffix).replace("_", " ").replace("-", " ").capitalize()}
        if f".{suffix.lower()}" in (".zip", *SUFFIXES):
            del self.fields["key"]
        elif columns:
            distinct = [
                c["field"] for c in upload.columns if len({*c["examples"]}) == len(c["examples"])
            ]
            self.initial.update(_guess(columns, distinct))

    @property
    def arguments(self) -> dict[str, Any]:
        data = dict(self.cleaned_data)
        templates = {
            name: unix_lines(data.pop(f"{name}_template")) for name in ("title", "path", "body")
        }
        return data | {"templates": templates}


def _guess(columns: dict[str, str], distinct: list[str]) -> dict[str, Any]:
    ids = [name for name in distinct if name.endswith(("id", "sku"))]
    key = next(iter([*(name for name in USUAL_KEYS if name in columns), *ids, *distinct, *columns]))
    others = [name for name in columns if name != key] or [key]
    title = next((name for name in TITLES if name in columns), others[0])
    text = next((name for name in TEXTS if name in columns), "")
    listed = (f"- {columns[name]}: {_call(name)}" for name in others if name not in (title, *MARKS))
    has_path = {"path", "permalink", "slug"} & set(columns)
    return {
        "key": key,
        "required": [title],
        "title_template": "" if title == "title" else _call(title),
        "path_template": "" if has_path else f"/{_call(title, ' | slug')}/",
        "body_template": ""
        if text == "body"
        else _call(text)
        if text
        else "\n".join(listed) or _call(title),
    }


def _call(name: str, filters: str = "") -> str:
    """Write the Liquid that prints a field, quoting its name if need be.

    Liquid would read 2024 as a number, and `empty` as a word of its own.
    """
    plain = name.isidentifier() and name not in ("true", "false", "nil", "null", "empty", "blank")
    return "{{ " + (name if plain else f'["{name}"]') + filters + " }}"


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
    sheet = forms.CharField(
        required=False, max_length=300, widget=forms.TextInput({"placeholder": "The best fit"})
    )

    def __init__(self, upload: Upload, data: QueryDict | None = None) -> None:
        super().__init__(data, label_suffix="")
        self.definition = definition = definition_for(upload)
        self.initial = definition.source.model_dump(include={"date_order", "decimal_mark", "sheet"})
        if not upload.name.lower().endswith((".xlsx", ".xlsm")):
            del self.fields["sheet"]
        known = [*STANDARD_LABELS, *USUAL_NAMES, *sorted(definition.named_fields)]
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
    def reading(self) -> Fields:
        columns = dict(self.definition.source.columns)
        for column in self.columns:
            if (name := f"column-{column['name']}") in self.changed_data:
                columns[column["name"]] = field_name(self.cleaned_data[name])
        return {field.name: self.cleaned_data[field.name] for field in self.settings()} | {
            "columns": columns
        }
