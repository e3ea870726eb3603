from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0011_threads_and_samples"),
    ]

    operations = [
        migrations.AddField(
            model_name="page",
            name="expires_at",
            field=models.DateTimeField(blank=True, help_text="As its source says.", null=True),
        ),
        migrations.AddField(
            model_name="page",
            name="is_decoded",
            field=models.BooleanField(
                blank=True, help_text="Null if its source is as release 0.1 imported it.", null=True
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False)),
                fields=["expires_at"],
                name="pages_expires_at",
            ),
        ),
    ]
