from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0012_expiry_and_decoding"),
    ]

    operations = [
        migrations.AddField(
            model_name="sitestatus",
            name="deploy_error",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="sitestatus",
            name="deploy_wanted",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="sitestatus",
            name="deployed",
            field=models.BigIntegerField(default=0, help_text="The last that succeeded."),
        ),
        migrations.AddField(
            model_name="sitestatus",
            name="deployed_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="sitestatus",
            name="deploying_until",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="sitestatus",
            name="deploys_begun",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="sitestatus",
            name="profile",
            field=models.JSONField(
                blank=True, default=dict, help_text="What its connector has learnt."
            ),
        ),
        migrations.AddField(
            model_name="writeintent",
            name="deploy",
            field=models.BigIntegerField(
                blank=True,
                help_text="It is in the folder, and waits for a deploy of this number.",
                null=True,
            ),
        ),
    ]
