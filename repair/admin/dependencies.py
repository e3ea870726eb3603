from django.contrib import admin

from jobs.models import Dependency
from jobs.pipelines.schema import DependencyDefinition
from repair.actions.hold import hold, release_hold
from repair.actions.save_limits import save_limits
from repair.admin.base import ActionForm, NamedAdmin, with_reason

LIMITS = list(DependencyDefinition.model_fields)


class LimitsForm(ActionForm[Dependency]):
    def perform(self) -> Dependency:
        name, limits = self.value_of("name"), {key: self.cleaned_data[key] for key in LIMITS}
        save_limits(self.actor, name, limits, reason=self.cleaned_data["reason"])
        return Dependency.objects.get(name=name)


@admin.register(Dependency)
class DependencyAdmin(NamedAdmin[Dependency]):
    form = LimitsForm
    fields = ["name", *LIMITS, "reason"]
    list_display = ["name", "concurrency", "per_minute", "held_at", "hold_reason", "probe_at"]
    actions = [with_reason(hold, "Hold"), with_reason(release_hold, "Release the hold")]
