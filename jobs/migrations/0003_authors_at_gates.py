from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def ask_for_authors(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Mark the jobs that wait at a gate, so that the scheduler works out their authors."""
    apps.get_model("jobs", "Job").objects.filter(state="awaiting_review").update(authors="?")


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0002_event_choices_by_function"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="job",
            name="authors",
            field=models.TextField(blank=True, help_text="Not at this gate."),
        ),
        migrations.AddField(
            model_name="job",
            name="unseconded",
            field=models.TextField(blank=True, help_text="Not at any gate."),
        ),
        migrations.AddField(
            model_name="jobcount",
            name="authors",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="jobcount",
            name="unseconded",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="review",
            name="partial",
            field=models.BooleanField(
                default=False,
                help_text="An approval of other people's changes only. It passes no gate.",
            ),
        ),
        migrations.AlterField(
            model_name="review",
            name="own_work",
            field=models.BooleanField(
                default=False, help_text="The reviewer wrote some of it, as a team of one may."
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("job", None)), fields=["subject"], name="events_by_subject"
            ),
        ),
        migrations.RunPython(ask_for_authors, migrations.RunPython.noop),
    ]
