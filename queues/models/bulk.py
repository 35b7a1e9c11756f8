"""Writing many rows at once. `bulk_create` spends ten times as long on building models and SQL."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import orjson
from django.db import connection, models


def insert(model: type[models.Model], rows: Sequence[Mapping[str, Any]], *, replace: bool = False) -> None:
    """Insert rows that all have the same fields. A time is given in seconds since the epoch.

    With `replace`, a row whose primary key exists is updated in those fields.
    """
    if not rows:
        return
    quote = connection.ops.quote_name
    columns = [quote(name) for name in rows[0]]
    head = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(columns)}) VALUES "
    one_row, tail = f"({', '.join(['%s'] * len(columns))})", ""
    if replace:
        updates = ", ".join(f"{column} = excluded.{column}" for column in columns)
        tail = f" ON CONFLICT ({quote(model._meta.pk.name)}) DO UPDATE SET {updates}"
    adapters = [(name, _adapter(model._meta.get_field(name))) for name in rows[0]]
    values = [[adapt(row[name]) if adapt else row[name] for name, adapt in adapters] for row in rows]
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.executemany(head + one_row + tail, values)
        else:
            # psycopg pipelines an executemany. A leader frozen within one never counts as idle, so the server
            # would not end its transaction, and no standby could take the lease.
            cursor.execute(
                head + ", ".join([one_row] * len(rows)) + tail, [each for row in values for each in row]
            )


def delete(model: type[models.Model], keys: Iterable[str]) -> None:
    remaining = iter(keys)
    while batch := list(islice(remaining, 500)):
        model._default_manager.filter(pk__in=batch).delete()


def _adapter(field: object) -> Callable[[Any], Any] | None:
    if isinstance(field, models.JSONField):
        return _json
    if isinstance(field, models.DateTimeField):
        adapt = connection.ops.adapt_datetimefield_value
        return lambda seconds: None if seconds is None else adapt(datetime.fromtimestamp(seconds, UTC))
    return str if isinstance(field, models.CharField) else None


def _json(value: object) -> str:
    try:
        return orjson.dumps(value, default=dict).decode()
    except orjson.JSONEncodeError:  # An amount past 64 bits.
        return json.dumps(value, default=dict)
