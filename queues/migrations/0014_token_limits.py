from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("queues", "0013_usage"),
    ]

    operations = [
        migrations.AddField(
            model_name="token",
            name="queues",
            field=models.JSONField(blank=True, db_default=[], default=list),
        ),
        migrations.AddField(
            model_name="token",
            name="role",
            field=models.CharField(
                blank=True,
                choices=[("viewer", "Viewer"), ("manager", "Queue manager"), ("admin", "Admin")],
                db_default="",
                default="",
                max_length=16,
            ),
        ),
    ]
