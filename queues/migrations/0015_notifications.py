from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("queues", "0014_token_limits"),
    ]

    operations = [
        migrations.CreateModel(
            name="Condition",
            fields=[
                ("key", models.CharField(max_length=400, primary_key=True, serialize=False)),
                ("since", models.DateTimeField()),
                ("told", models.BooleanField(default=False)),
                ("ended", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="NoticeCursor",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("last_event", models.BigIntegerField(default=0)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Destination",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("queue", models.CharField(max_length=63)),
                ("name", models.CharField(max_length=63)),
                ("sealed_address", models.TextField()),
                ("service", models.CharField(max_length=63)),
                ("events", models.JSONField(default=list)),
                ("long_wait_seconds", models.PositiveIntegerField(default=600)),
                ("paused", models.BooleanField(default=False)),
                ("gathered", models.JSONField(default=dict)),
                ("sending", models.JSONField(default=dict)),
                ("due", models.DateTimeField(null=True)),
                ("sent_at", models.DateTimeField(null=True)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("failing_since", models.DateTimeField(null=True)),
                ("problem", models.TextField(blank=True)),
                ("sent", models.BigIntegerField(default=0)),
                ("failed", models.BigIntegerField(default=0)),
                ("dropped", models.BigIntegerField(default=0)),
            ],
            options={
                "ordering": ["queue", "name"],
                "constraints": [models.UniqueConstraint(fields=("queue", "name"), name="destination_name")],
            },
        ),
    ]
