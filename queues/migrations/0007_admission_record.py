from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("queues", "0006_sleepers")]
    safe_because = "The model is renamed in Python only, and the new columns have defaults in the database."

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Ticket", "AdmissionRecord"),
                migrations.AlterModelTable("admissionrecord", "queues_ticket"),
            ]
        ),
        migrations.AddField("admissionrecord", "format", models.PositiveSmallIntegerField(db_default=1)),
        migrations.AddField("admissionrecord", "never_placed", models.BooleanField(db_default=False)),
        migrations.AddField("admissionrecord", "placed_replicas", models.BigIntegerField(db_default=0)),
    ]
