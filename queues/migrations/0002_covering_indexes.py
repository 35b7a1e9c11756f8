from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("queues", "0001_initial"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="workload",
            name="queues_work_state_100eac_idx",
        ),
        migrations.RemoveIndex(
            model_name="workload",
            name="queues_work_since_164020_idx",
        ),
        migrations.RemoveIndex(
            model_name="workload",
            name="queues_work_policy_99d202_idx",
        ),
        migrations.RemoveIndex(
            model_name="workload",
            name="queues_work_reason_755c2f_idx",
        ),
        migrations.AddIndex(
            model_name="prospect",
            index=models.Index(fields=["position", "workload"], name="prospect_by_position"),
        ),
        migrations.AddIndex(
            model_name="workload",
            index=models.Index(
                fields=[
                    "state",
                    "since",
                    "key",
                    "name",
                    "queue",
                    "priority",
                    "reason",
                    "flags",
                    "placed_replicas",
                ],
                name="workload_by_state",
            ),
        ),
        migrations.AddIndex(
            model_name="workload",
            index=models.Index(fields=["since", "key", "name", "queue"], name="workload_by_age"),
        ),
        migrations.AddIndex(
            model_name="workload",
            index=models.Index(fields=["policy", "key"], name="workload_by_policy"),
        ),
        migrations.AddIndex(
            model_name="workload",
            index=models.Index(
                fields=["reason", "since", "key", "name", "priority"], name="workload_by_reason"
            ),
        ),
    ]
