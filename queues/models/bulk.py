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
    sql = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(columns)}) "
    sql += f"VALUES ({', '.join(['%s'] * len(columns))})"
    if replace:
        updates = ", ".join(f"{column} = excluded.{column}" for column in columns)
        sql += f" ON CONFLICT ({quote(model._meta.pk.name)}) DO UPDATE SET {updates}"
    adapters = [(name, _adapter(model._meta.get_field(name))) for name in rows[0]]
    with connection.cursor() as cursor:
        cursor.executemany(
            sql, [[adapt(row[name]) if adapt else row[name] for name, adapt in adapters] for row in rows]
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
