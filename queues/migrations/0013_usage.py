import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("queues", "0012_pools"),
    ]

    operations = [
        migrations.CreateModel(
            name="UsageEvent",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("queue", models.CharField(max_length=253)),
                ("namespace", models.CharField(max_length=63)),
                ("pool", models.CharField(blank=True, max_length=63)),
                ("labels", models.JSONField()),
                ("workload", models.CharField(max_length=320)),
                ("at", models.BigIntegerField(db_index=True)),
                ("what", models.CharField(max_length=16)),
                ("waited", models.FloatField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="UsageGap",
            fields=[
                ("start", models.BigIntegerField(primary_key=True, serialize=False)),
                ("end", models.BigIntegerField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="UsageProgress",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("summed_until", models.BigIntegerField(null=True)),
                ("pruned_until", models.BigIntegerField(default=0)),
                ("made_up_until", models.BigIntegerField(null=True)),
                ("recent", models.JSONField(default=dict)),
                ("recent_at", models.BigIntegerField(null=True)),
                ("recent_half_life", models.PositiveIntegerField(null=True)),
            ],
            options={
                "verbose_name_plural": "usage progress",
            },
        ),
        migrations.CreateModel(
            name="UsageSeries",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("queue", models.CharField(max_length=253)),
                ("namespace", models.CharField(max_length=63)),
                ("pool", models.CharField(blank=True, max_length=63)),
                ("labels", models.JSONField()),
                ("parents", models.JSONField()),
                ("totals", models.JSONField()),
            ],
            options={
                "verbose_name_plural": "usage series",
            },
        ),
        migrations.CreateModel(
            name="UsageTerms",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("queue", models.CharField(max_length=253)),
                ("parents", models.JSONField()),
                ("guarantee", models.JSONField()),
                ("contested", models.JSONField()),
                ("start", models.BigIntegerField()),
                ("end", models.BigIntegerField(db_index=True, null=True)),
            ],
            options={
                "verbose_name_plural": "usage terms",
            },
        ),
        migrations.AddField(
            model_name="federation",
            name="usage_half_life_seconds",
            field=models.PositiveIntegerField(db_default=604800, default=604800),
        ),
        migrations.AddField(
            model_name="federationstatus",
            name="usage_until",
            field=models.BigIntegerField(null=True),
        ),
        migrations.CreateModel(
            name="Price",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("resource", models.CharField(max_length=253)),
                ("pool", models.CharField(blank=True, default="", max_length=63)),
                ("per_hour", models.CharField(max_length=32)),
                ("since", models.DateTimeField()),
            ],
            options={
                "ordering": ["resource", "pool", "since"],
                "constraints": [
                    models.UniqueConstraint(fields=("resource", "pool", "since"), name="one_price_at_a_time")
                ],
            },
        ),
        migrations.CreateModel(
            name="UsageInterval",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("queue", models.CharField(max_length=253)),
                ("namespace", models.CharField(max_length=63)),
                ("pool", models.CharField(blank=True, max_length=63)),
                ("labels", models.JSONField()),
                ("workload", models.CharField(max_length=320)),
                ("binding_uid", models.CharField(max_length=253)),
                ("amount", models.JSONField()),
                ("start", models.BigIntegerField()),
                ("end", models.BigIntegerField(null=True)),
                ("ending", models.CharField(blank=True, max_length=16)),
                ("readiness", models.CharField(blank=True, max_length=8)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["end", "start"], name="usage_by_end"),
                    models.Index(
                        condition=models.Q(("readiness__gt", "")),
                        fields=["readiness"],
                        name="usage_not_ready",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="UsageDay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.IntegerField()),
                ("totals", models.JSONField()),
                ("waits", models.JSONField()),
                ("quarters", models.BinaryField()),
                (
                    "series",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="queues.usageseries"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("day", "series"), name="one_sum_per_day")],
            },
        ),
    ]
