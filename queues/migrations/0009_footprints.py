from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("queues", "0008_size_rules_and_cluster_nodes"),
    ]

    safe_because = "Only the choices of a field change, which the database does not know, and each new column has a default."

    operations = [
        migrations.AddField(
            model_name="admissionrecord",
            name="footprint",
            field=models.JSONField(db_default={}),
        ),
        migrations.AddField(
            model_name="admissionrecord",
            name="reserved_footprint",
            field=models.JSONField(db_default={}),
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
                ],
                max_length=32,
            ),
        ),
    ]
