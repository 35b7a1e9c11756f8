from datetime import UTC, datetime

import pytest
from django.db import connection

from queues.models import Event, QueueStatus, bulk

pytestmark = pytest.mark.django_db


def status(name, cpu):
    return {
        "name": name,
        "used": {"cpu": cpu},
        "service_usage": {},
        "wanted": {},
        "counts": {},
        "head": "",
        "has_room": False,
    }


def test_rows_are_inserted_or_replaced_with_their_text_and_every_digit():
    bulk.insert(QueueStatus, [status("a", 1), status("100%'); --", 2)])

    bulk.insert(QueueStatus, [status("a", 2**70 + 1), status("b", 3)], replace=True)

    stored = {row.name: row.used["cpu"] for row in QueueStatus.objects.all()}
    assert stored == {"a": 2**70 + 1, "100%'); --": 2, "b": 3}


def test_times_fractions_and_awkward_text_come_back_as_they_were():
    at, text = (
        datetime(2026, 3, 29, 1, 2, 3, 456789, UTC),
        'a "quote", a \\u0041, %s, {braces}\nand \N{SNOWMAN}',
    )
    same = {
        "at": at.timestamp(),
        "who": "null",
        "action": "released",
        "queue": "",
        "workload": "[]",
        "text": text,
    }

    bulk.insert(Event, [same | {"waited": waited} for waited in (None, 0, 0.1 + 0.2)])

    stored = Event.objects.order_by("id").values(*same, "waited")
    assert list(stored) == [same | {"at": at, "waited": waited} for waited in (None, 0, 0.1 + 0.2)]


def test_postgresql_gets_one_statement_so_that_a_frozen_leader_counts_as_idle():
    sent = []

    def note(execute, sql, params, many, context):
        sent.append(many)
        return execute(sql, params, many, context)

    with connection.execute_wrapper(note):
        bulk.insert(QueueStatus, [status("a", 1), status("b", 2)])

    assert sent == [connection.vendor == "sqlite"]
