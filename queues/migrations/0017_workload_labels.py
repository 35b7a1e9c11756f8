from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("queues", "0016_dependencies"),
    ]

    operations = [
        migrations.AddField(
            model_name="workload",
            name="labels",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
    ]
