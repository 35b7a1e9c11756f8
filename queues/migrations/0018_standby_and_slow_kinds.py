from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("queues", "0017_workload_labels"),
    ]

    operations = [
        migrations.AddField(
            model_name="federationstatus",
            name="slow_kinds",
            field=models.JSONField(db_default={}, default=dict),
        ),
        migrations.AddField(
            model_name="lease",
            name="seen",
            field=models.JSONField(db_default={}, default=dict),
        ),
    ]
