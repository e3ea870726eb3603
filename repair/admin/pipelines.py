"""Sites and pipelines, edited as the same TOML that `mendery apply` reads."""

from typing import Any

from django import forms
from django.contrib import admin

from jobs.models import Pipeline, PipelineVersion, Site
from jobs.pipelines import toml
from repair.actions.hold import hold, release_hold
from repair.actions.remove_pipeline import remove_pipeline
from repair.actions.save_pipeline import save_pipeline
from repair.actions.save_site import save_site
from repair.admin.base import ActionForm, M, NamedAdmin, ReadOnlyAdmin, lock_row, with_reason


class TomlForm(ActionForm[M]):
    example: str
    text = forms.CharField(
        label="Definition",
        widget=forms.Textarea({"rows": 20, "cols": 100, "class": "toml", "spellcheck": "false"}),
        help_text="TOML: the keys of this one table in a pipeline file.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        stored = self.instance.pk and self.instance.definition  # type: ignore[attr-defined]
        self.initial["text"] = toml.dumps(stored) if stored else self.example


class SiteForm(TomlForm[Site]):
    example = 'kind = "static"\nbase_url = "https://example.com"\nfolder = "example"\n'

    def perform(self) -> Site:
        name, data = self.value_of("name"), self.cleaned_data
        save_site(self.actor, name, toml.loads(data["text"]), reason=data["reason"])
        return Site.objects.get(name=name)


class PipelineForm(TomlForm[Pipeline]):
    example = 'site = "example"\nkey = "id"\nrequired = ["title", "body"]\n'

    def perform(self) -> Pipeline:
        name, data = self.value_of("name"), self.cleaned_data
        save_pipeline(self.actor, name, toml.loads(data["text"]), reason=data["reason"])
        return Pipeline.objects.get(name=name)

    def stored_values(self) -> dict[str, str]:
        """Add whether it is removed, since a save brings it back."""
        removed = {"Removed": "yes, and saving brings it back"} if self.instance.removed else {}
        return super().stored_values() | removed


class TomlAdmin(NamedAdmin[M]):
    fields = ["name", "text", "reason"]


@admin.register(Site)
class SiteAdmin(TomlAdmin[Site]):
    form = SiteForm
    list_display = ["name", "kind", "base_url"]


@admin.register(Pipeline)
class PipelineAdmin(TomlAdmin[Pipeline]):
    form = PipelineForm
    list_display = ["name", "label", "site", "current", "held_at", "removed"]
    list_select_related = ["site", "current"]
    actions = [
        with_reason(hold, "Hold"),
        with_reason(release_hold, "Release the hold"),
        with_reason(remove_pipeline, "Remove"),
    ]

    def lock(self, row: Pipeline) -> None:
        """Lock its site first, as the actions do, or the two could wait for each other."""
        lock_row(row.site)
        lock_row(row)


@admin.register(PipelineVersion)
class PipelineVersionAdmin(ReadOnlyAdmin[PipelineVersion]):
    list_display = ["pipeline", "number", "created_at", "author", "reason"]
    list_filter = ["pipeline"]
    search_fields = ["pipeline__name", "author", "reason"]
