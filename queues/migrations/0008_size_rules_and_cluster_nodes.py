from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("queues", "0007_admission_record"),
    ]

    operations = [
        migrations.AddField(
            model_name="cluster",
            name="apis",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="cluster",
            name="nodes",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="cluster",
            name="ready_nodes",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="kindrule",
            name="size",
            field=models.JSONField(blank=True, null=True),
        ),
    ]
