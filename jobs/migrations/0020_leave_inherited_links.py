"""An upgrade changes no live page, so links that were dead before it are left to a person."""

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.models import Exists, OuterRef, Subquery


def leave_inherited_links(apps: Apps, schema_editor: object) -> None:
    events = apps.get_model("jobs", "Event").objects
    upgrade = events.filter(job=None, subject="installation", action="upgraded")
    posts = apps.get_model("jobs", "SitePost").objects.filter(public=True, url=OuterRef("url"))
    inherited = apps.get_model("jobs", "PageLink").objects.filter(
        due_at__lte=Subquery(upgrade.values("at")[:1])
    )
    inherited.exclude(Exists(posts), target=None).update(
        due_at=None, error="It was dead before the upgrade from release 0.1."
    )


class Migration(migrations.Migration):
    dependencies = [("jobs", "0019_note_the_upgrade")]

    operations = [
        migrations.AlterField(
            model_name="pagelink",
            name="error",
            field=models.TextField(
                blank=True, help_text="Why it is not mended. With no due time, nothing will try."
            ),
        ),
        migrations.AddIndex(
            model_name="pagelink",
            index=models.Index(
                condition=models.Q(error__gt=""), fields=["page"], name="links_unmended"
            ),
        ),
        migrations.RunPython(leave_inherited_links, migrations.RunPython.noop),
    ]
