from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("queues", "0018_standby_and_slow_kinds"),
    ]

    operations = [
        migrations.AddField(
            model_name="admissionrecord",
            name="sized_at",
            field=models.JSONField(db_default=[]),
        ),
    ]
