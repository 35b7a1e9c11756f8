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
    known = {field.name: field for field in model._meta.concrete_fields}
    fields = {name: known[name] for name in rows[0]}
    table, columns = quote(model._meta.db_table), [quote(str(field.column)) for field in fields.values()]
    head, tail = f"INSERT INTO {table} ({', '.join(columns)})", ""
    if replace:
        updates = ", ".join(f"{column} = excluded.{column}" for column in columns)
        tail = f"ON CONFLICT ({quote(model._meta.pk.name)}) DO UPDATE SET {updates}"
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            adapters = [(name, _for_sqlite(field)) for name, field in fields.items()]
            values = [[adapt(row[name]) if adapt else row[name] for name, adapt in adapters] for row in rows]
            cursor.executemany(f"{head} VALUES ({', '.join(['%s'] * len(columns))}) {tail}", values)
        else:
            # One parameter, as psycopg is slow with thousands. And it pipelines an executemany: a leader frozen
            # within one never counts as idle, so its transaction would last, and no standby could take the lease.
            plan = [(name, f.column, isinstance(f, models.DateTimeField)) for name, f in fields.items()]
            document = _json(
                [
                    {to: _time(row[name]) if is_time else row[name] for name, to, is_time in plan}
                    for row in rows
                ]
            )
            source = f"json_populate_recordset(NULL::{table}, %s)"
            cursor.execute(f"{head} SELECT {', '.join(columns)} FROM {source} {tail}", [document])


def delete(model: type[models.Model], keys: Iterable[str]) -> None:
    remaining = iter(keys)
    while batch := list(islice(remaining, 500)):
        model._default_manager.filter(pk__in=batch).delete()


def _for_sqlite(field: object) -> Callable[[Any], Any] | None:
    if isinstance(field, models.JSONField):
        return _json
    if isinstance(field, models.DateTimeField):
        return _time
    return str if isinstance(field, models.CharField) else None


def _time(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return str(connection.ops.adapt_datetimefield_value(datetime.fromtimestamp(seconds, UTC)))


def _json(value: object) -> str:
    try:
        return orjson.dumps(value, default=dict).decode()
    except orjson.JSONEncodeError:  # An amount past 64 bits.
        return json.dumps(value, default=dict)
