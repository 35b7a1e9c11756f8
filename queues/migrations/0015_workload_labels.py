from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("queues", "0014_token_limits"),
    ]

    operations = [
        migrations.AddField(
            model_name="workload",
            name="labels",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
    ]
