from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("queues", "0009_footprints"),
    ]

    safe_because = (
        "Choices change, which the database does not know, and each new column is null or has a default."
    )

    operations = [
        migrations.AddField(
            model_name="admissionrecord",
            name="run",
            field=models.JSONField(db_default={}),
        ),
        migrations.AddField(
            model_name="cluster",
            name="placed",
            field=models.JSONField(db_default={}, default=dict),
        ),
        migrations.AddField(
            model_name="event",
            name="outcome",
            field=models.CharField(blank=True, db_default="", default="", max_length=16),
        ),
        migrations.AddField(
            model_name="idlerule",
            name="method",
            field=models.CharField(
                choices=[("scale", "Scale"), ("hold", "Hold")],
                db_default="scale",
                default="scale",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="idlerule",
            name="sleep_replicas",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="override",
            name="release_after",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="override",
            name="requeue_run",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="override",
            name="sleep_replicas",
            field=models.PositiveIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="queue",
            name="max_attempts",
            field=models.PositiveIntegerField(db_default=3, default=3),
        ),
        migrations.AddField(
            model_name="queue",
            name="max_runtime_seconds",
            field=models.PositiveIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="queue",
            name="start_timeout_seconds",
            field=models.PositiveIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="schedule",
            name="method",
            field=models.CharField(
                choices=[("scale", "Scale"), ("hold", "Hold")],
                db_default="scale",
                default="scale",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="schedule",
            name="replicas",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="sleep",
            name="method",
            field=models.CharField(
                choices=[("scale", "Scale"), ("hold", "Hold")],
                db_default="scale",
                default="scale",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="sleep",
            name="sleep_replicas",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="workload",
            name="attempts",
            field=models.IntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="workload",
            name="movable",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="workload",
            name="outcome",
            field=models.CharField(blank=True, db_default="", default="", max_length=16),
        ),
        migrations.AddField(
            model_name="workload",
            name="placed_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="workload",
            name="ready_replicas",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="workload",
            name="retry_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="workload",
            name="runtime_left",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="workload",
            name="stop_method",
            field=models.CharField(blank=True, db_default="", default="", max_length=16),
        ),
        migrations.AddField(
            model_name="workload",
            name="stop_obstacle",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="workload",
            name="stopped",
            field=models.CharField(blank=True, db_default="", default="", max_length=16),
        ),
        migrations.AlterField(
            model_name="hold",
            name="scope",
            field=models.CharField(
                choices=[
                    ("federation", "Federation"),
                    ("queue", "Queue"),
                    ("policy", "Policy"),
                    ("workload", "Workload"),
                    ("cluster", "Cluster"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="workload",
            name="reason",
            field=models.CharField(
                blank=True,
                choices=[
                    ("QueueFull", "QueueFull"),
                    ("FederationFull", "FederationFull"),
                    ("NeverFits", "NeverFits"),
                    ("BlockedByServices", "BlockedByServices"),
                    ("RoomSaved", "RoomSaved"),
                    ("AwaitingTurn", "AwaitingTurn"),
                    ("Releasing", "Releasing"),
                    ("QueueHeld", "QueueHeld"),
                    ("WorkloadHeld", "WorkloadHeld"),
                    ("PolicyHeld", "PolicyHeld"),
                    ("FederationHeld", "FederationHeld"),
                    ("Gated", "Gated"),
                    ("OwnerSuspended", "OwnerSuspended"),
                    ("UnknownQueue", "UnknownQueue"),
                    ("NamespaceNotAllowed", "NamespaceNotAllowed"),
                    ("NoPolicy", "NoPolicy"),
                    ("ClustersUnknown", "ClustersUnknown"),
                    ("Unreadable", "Unreadable"),
                    ("ReadFailed", "ReadFailed"),
                    ("ReleaseRefused", "ReleaseRefused"),
                    ("ObserveOnly", "ObserveOnly"),
                    ("Unschedulable", "Unschedulable"),
                    ("NoCluster", "NoCluster"),
                    ("Backoff", "Backoff"),
                    ("Stopping", "Stopping"),
                    ("TimeLimit", "TimeLimit"),
                ],
                max_length=32,
            ),
        ),
    ]
