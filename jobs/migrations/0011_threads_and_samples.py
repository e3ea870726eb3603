import django.db.models.deletion
import django.utils.timezone
from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def begin_the_news_here(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Where no mail was sent, nothing has read the audit log yet, and its past is no news."""
    last = apps.get_model("jobs", "Event").objects.order_by("id").last()
    if last:
        bookmarks = apps.get_model("jobs", "Bookmark").objects
        bookmarks.get_or_create(name="events", defaults={"position": last.pk})


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0010_snoozing_and_views"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Notification",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("mention", "Mention"),
                            ("reply", "Reply"),
                            ("hand_over", "Handed over"),
                            ("changes", "Changes asked for"),
                            ("failed", "Stopped"),
                            ("finding", "Fault found"),
                            ("review", "Review"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "count",
                    models.PositiveIntegerField(
                        default=1,
                        help_text="If it stands for many jobs, `job` is the last of them.",
                    ),
                ),
                ("text", models.TextField()),
                ("link", models.TextField(help_text="A path of the console.")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("read", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Thread",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("field", models.CharField(max_length=100)),
                (
                    "seen",
                    models.JSONField(
                        help_text="The field's whole text as it was displayed, packed."
                    ),
                ),
                (
                    "start",
                    models.PositiveIntegerField(help_text="Where the quote begins in that text."),
                ),
                ("quote", models.TextField(blank=True)),
                ("replacement", models.TextField(blank=True, null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("resolved", "Resolved"),
                            ("accepted", "Accepted"),
                        ],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("settled_by", models.CharField(blank=True, max_length=150)),
            ],
        ),
        migrations.AddField(
            model_name="batchitem",
            name="flags",
            field=models.TextField(
                db_default="", help_text="What sets it apart, one on each line."
            ),
        ),
        migrations.AddField(
            model_name="batchitem",
            name="read_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="batchitem",
            name="sampled_as",
            field=models.TextField(db_default="", help_text="Why the reviewer is to read it."),
        ),
        migrations.AddField(
            model_name="batchitem",
            name="stamp",
            field=models.TextField(
                db_default="", help_text="Of the content that would be approved."
            ),
        ),
        migrations.AddField(
            model_name="batchitem",
            name="words",
            field=models.PositiveIntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="review",
            name="sample",
            field=models.JSONField(
                blank=True,
                help_text="If by sample: the batch, its size and the jobs read.",
                null=True,
            ),
        ),
        migrations.AlterField(
            model_name="alert",
            name="kind",
            field=models.CharField(
                choices=[
                    ("spike", "Spike"),
                    ("new_cause", "New cause"),
                    ("import", "Import"),
                    ("unknown_errors", "Unknown errors"),
                    ("escalation", "Escalation"),
                    ("hold", "On hold"),
                    ("ageing", "Ageing backlog"),
                    ("no_worker", "No worker"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddIndex(
            model_name="batchitem",
            index=models.Index(
                condition=models.Q(("sampled_as", ""), _negated=True),
                fields=["batch"],
                name="sampled_items",
            ),
        ),
        migrations.AddField(
            model_name="notification",
            name="job",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="jobs.job",
            ),
        ),
        migrations.AddField(
            model_name="notification",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="thread",
            name="author",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="thread",
            name="job",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="threads", to="jobs.job"
            ),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(
                condition=models.Q(("read", False)), fields=["user", "kind"], name="unread_news"
            ),
        ),
        migrations.RunPython(begin_the_news_here, migrations.RunPython.noop),
    ]
