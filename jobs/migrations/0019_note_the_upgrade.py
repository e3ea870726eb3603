from typing import Any

from django.db import migrations


def note_the_upgrade(apps: Any, schema_editor: Any) -> None:
    """Put on the record that the installation is older, since one default depends on that."""
    events = apps.get_model("jobs", "Event").objects
    if events.exists():
        events.create(
            action="upgraded",
            actor="system",
            automatic=False,
            subject="installation",
            reason="From release 0.1.",
        )


class Migration(migrations.Migration):
    dependencies = [("jobs", "0018_mail_by_address")]

    operations = [migrations.RunPython(note_the_upgrade, migrations.RunPython.noop)]
