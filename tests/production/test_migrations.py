"""A migration runs while the previous version's processes still read and write."""

import pytest
from django.db import migrations, models
from django.db.migrations.loader import MigrationLoader

HARMLESS = (migrations.CreateModel, migrations.AddIndex, migrations.RemoveIndex, migrations.AlterModelOptions)


def is_safe(operation):
    if isinstance(operation, migrations.AddField):
        # The old code's INSERT names no new column, and Django keeps a plain default out of the table.
        return operation.field.null or operation.field.many_to_many or operation.field.has_db_default()
    return isinstance(operation, HARMLESS)


def test_every_migration_after_the_first_is_safe_or_says_why_it_is():
    unsafe = [
        f"{name}: {operation.describe()}"
        for (app, name), migration in MigrationLoader(None).disk_migrations.items()
        if app == "queues" and not migration.initial and not getattr(migration, "safe_because", "")
        for operation in migration.operations
        if not is_safe(operation)
    ]

    assert unsafe == []


@pytest.mark.parametrize(
    ("operation", "safe"),
    [
        (migrations.AddField("queue", "size", models.IntegerField(db_default=0)), True),
        (migrations.AddField("queue", "size", models.IntegerField(default=0)), False),
        (migrations.RemoveField("queue", "weight"), False),
    ],
)
def test_what_counts_as_safe(operation, safe):
    assert is_safe(operation) is safe
