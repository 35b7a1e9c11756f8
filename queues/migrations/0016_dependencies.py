from django.db import migrations, models


class Migration(migrations.Migration):
    safe_because = "Choices change, which the database does not know, and the new column has a default."

    dependencies = [
        ("queues", "0015_notifications"),
    ]

    operations = [
        migrations.CreateModel(
            name="SeenSteps",
            fields=[
                ("uid", models.CharField(max_length=253, primary_key=True, serialize=False)),
                ("ends", models.JSONField()),
                ("changed", models.DateTimeField()),
            ],
            options={
                "verbose_name_plural": "seen steps",
            },
        ),
        migrations.AddField(
            model_name="workload",
            name="dependencies",
            field=models.JSONField(db_default={}, default=dict),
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
                    ("AwaitingDependency", "AwaitingDependency"),
                    ("DependencyFailed", "DependencyFailed"),
                    ("OwnerSuspended", "OwnerSuspended"),
                    ("UnknownQueue", "UnknownQueue"),
                    ("NamespaceNotAllowed", "NamespaceNotAllowed"),
                    ("ParentQueue", "ParentQueue"),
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
                    ("CannotBorrow", "CannotBorrow"),
                    ("Preempting", "Preempting"),
                    ("Preempted", "Preempted"),
                ],
                max_length=32,
            ),
        ),
    ]
