from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0007_set_aside_dropped_work"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="failure",
            index=models.Index(
                fields=["last_at", "job", "step", "code", "failure_class", "dependency"],
                name="failures_by_time",
            ),
        ),
    ]
