from django.db import migrations, models


def _renamed(model: str, old: str, new: str, field: models.Field) -> list:  # type: ignore[type-arg]
    return [migrations.RenameField(model, old, new), migrations.AlterField(model, new, field)]


class Migration(migrations.Migration):
    dependencies = [("queues", "0002_covering_indexes")]
    safe_because = "Only names in Python change. Every table, column and index keeps its own."

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                *(
                    operation
                    for model in ("federationstatus", "namespace", "queuestatus")
                    for operation in _renamed(
                        model, "lasting", "service_usage", models.JSONField(default=dict, db_column="lasting")
                    )
                ),
                migrations.RemoveIndex("run", "queues_run_likenes_20a1ca_idx"),
                *_renamed(
                    "run", "likeness", "job_family", models.CharField(max_length=600, db_column="likeness")
                ),
                migrations.AddIndex(
                    "run", models.Index(fields=["job_family", "ended"], name="queues_run_likenes_20a1ca_idx")
                ),
            ]
        )
    ]
