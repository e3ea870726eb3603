from django.contrib import admin

from jobs.models import Alert, Channel, Message
from jobs.pipelines import toml
from repair.actions.save_channel import save_channel
from repair.admin.base import ReadOnlyAdmin
from repair.admin.pipelines import TomlAdmin, TomlForm


class ChannelForm(TomlForm[Channel]):
    example = 'kind = "slack"\nurl_env = "MENDERY_SECRET_SLACK"\n'

    def perform(self) -> Channel:
        name, data = self.value_of("name"), self.cleaned_data
        save_channel(self.actor, name, toml.loads(data["text"]), reason=data["reason"])
        return Channel.objects.get(name=name)


@admin.register(Channel)
class ChannelAdmin(TomlAdmin[Channel]):
    form = ChannelForm


@admin.register(Alert)
class AlertAdmin(ReadOnlyAdmin[Alert]):
    list_display = ["raised_at", "kind", "message", "cleared_at", "acknowledged_by", "muted_until"]
    list_filter = ["kind"]
    search_fields = ["message"]


@admin.register(Message)
class MessageAdmin(ReadOnlyAdmin[Message]):
    list_display = ["created_at", "type", "channel", "user", "tries", "sent_at", "due_at", "error"]
    list_filter = ["type", "channel"]
    list_select_related = ["channel", "user"]
    search_fields = ["error", "user__username"]
