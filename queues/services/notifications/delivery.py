"""Sending what has gathered, and trying again. All its state is in the database, so a restart loses nothing."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from queues.core.notices import Digest
from queues.models.notifications import Destination
from queues.services.notifications import transport

log = logging.getLogger(__name__)

# The first notice waits this long for others, and a destination's messages are at least `QUIET` apart.
GATHER, QUIET = timedelta(seconds=10), timedelta(minutes=1)
FIRST_PAUSE, LONGEST_PAUSE = timedelta(seconds=30), timedelta(minutes=15)
GIVE_UP_AFTER = timedelta(days=1)
# If its sender dies, a message is sent again after this long. So it may arrive twice, but is never lost.
CLAIM = timedelta(minutes=2)
AT_ONCE = 8
# A run takes no more destinations after this long. The next run carries on.
SECONDS = 4.0
HEALTHY = {"failures": 0, "failing_since": None, "problem": ""}


def first_due(row: Destination, now: datetime) -> datetime:
    return max(now + GATHER, row.sent_at + QUIET if row.sent_at else now)


def run() -> None:
    deadline = time.monotonic() + SECONDS
    while time.monotonic() < deadline and (batch := _claim(timezone.now())):
        with ThreadPoolExecutor(AT_ONCE, thread_name_prefix="notify") as pool:
            for row, problem in zip(batch, pool.map(_send, batch), strict=True):
                _settle(row, problem)


def send_test(destination: Destination) -> str:
    """It counts like any other message, and a success brings forward what waits for a retry."""
    problem = transport.send(destination.sealed_address, destination.queue, Digest.of([]))
    with transaction.atomic():
        if row := _unchanged(destination):
            if row.due and row.failures and not problem:
                row.due = min(row.due, timezone.now() + GATHER)
            _count(row, problem, timezone.now())
            row.save()
    return problem


def _claim(now: datetime) -> list[Destination]:
    due = Destination.objects.filter(due__lte=now).order_by("due")
    if not due.exists():
        return []
    with transaction.atomic():
        batch = list(due.select_for_update(skip_locked=True)[:AT_ONCE])
        for row in batch:
            row.sending = Digest.from_json(row.sending).joined(Digest.from_json(row.gathered)).as_json()
            row.gathered, row.due = {}, now + CLAIM
            row.save(update_fields=["sending", "gathered", "due"])
    return batch


def _send(row: Destination) -> str:
    return transport.send(row.sealed_address, row.queue, Digest.from_json(row.sending))


def _settle(claimed: Destination, problem: str) -> None:
    now, count = timezone.now(), Digest.from_json(claimed.sending).total
    with transaction.atomic():
        row = _unchanged(claimed)
        if not row or row.sending != claimed.sending:
            return
        _count(row, problem, now)
        # The oldest notice says how long this message has been tried for.
        oldest = min(datetime.fromisoformat(each.at) for each in Digest.from_json(row.sending).notices)
        if problem and now - max(oldest, row.failing_since or now) < GIVE_UP_AFTER:
            row.due = now + min(FIRST_PAUSE * 2 ** min(row.failures - 1, 10), LONGEST_PAUSE)
        else:
            row.dropped += count * bool(problem)
            row.sending, row.due = {}, first_due(row, now) if row.gathered else None
        row.save()
    if problem:
        fate = "It will be tried again" if row.sending else f"Its {count} notices are dropped"
        log.warning("A notification to %s was not delivered. %s %s.", row, problem, fate)


def _unchanged(before: Destination) -> Destination | None:
    """The row, locked, unless it was deleted or given another address meanwhile."""
    rows = Destination.objects.select_for_update()
    return rows.filter(pk=before.pk, sealed_address=before.sealed_address).first()


def _count(row: Destination, problem: str, now: datetime) -> None:
    if problem:
        row.failed, row.failures = row.failed + 1, row.failures + 1
        row.failing_since, row.problem = row.failing_since or now, problem
    else:
        row.sent, row.sent_at = row.sent + 1, now
        row.failures, row.failing_since, row.problem = 0, None, ""
