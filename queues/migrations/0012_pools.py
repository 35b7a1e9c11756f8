from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("queues", "0011_queue_tree"),
    ]

    operations = [
        migrations.CreateModel(
            name="Pool",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=63, unique=True)),
                ("selector", models.CharField(max_length=1000)),
                ("version", models.PositiveIntegerField(default=1, editable=False)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="queue",
            name="pools",
            field=models.JSONField(blank=True, db_default=[], default=list),
        ),
        migrations.AddField(
            model_name="workload",
            name="pool",
            field=models.CharField(blank=True, db_default="", default="", max_length=63),
        ),
    ]
