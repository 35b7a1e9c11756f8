"""Keeping the stored prospects fresh, without slowing the leader that shares this process and database."""

import hashlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from django.db import transaction

from queues.core.admission.reasons import State
from queues.core.forecast.prospects import forecast
from queues.core.forecast.replay import Replay, Stop
from queues.models import Federation, FederationStatus, Lease, bulk
from queues.models.forecast import Forecaster, Prospect
from queues.services.forecast.snapshot import SCHEDULER_REASONS, Snapshot, active
from queues.services.history import pruning

# With more workloads than this, the replay gets a process of its own.
MOST_IN_PROCESS = 500
# Seconds of processor time: for the replay that gives positions, and then for those that give ranges.
SECONDS_FOR_POSITIONS = 40
SECONDS_FOR_RANGES = 2
SECONDS_FOR_RANGES_IN_PROCESS = 0.2
# It rests this many times as long as it worked.
REST = 12
# A forecaster that dies is replaced after this long.
CLAIM_SECONDS = 20
LEAST_GOOD_SECONDS = 30

_children: list[subprocess.Popen[bytes]] = []


class Made(NamedTuple):
    at: float
    rows: Iterator[dict[str, Any]]
    good_until: float | None


def refresh() -> None:
    """Work the prospects out again, if something has changed and the rest since the last time is over."""
    if _child_is_at_work():
        # On a busy machine it can take longer than a claim just to start.
        extend_claim()
        return
    state, _ = Forecaster.objects.get_or_create(pk=1)
    now, began = time.time(), time.thread_time()
    # Further ahead than any rest, it can only be that the clock was set back.
    if now < state.not_before < now + 2 * REST * SECONDS_FOR_POSITIONS:
        return
    fingerprint = _fingerprint()
    if fingerprint == state.fingerprint and (state.good_until is None or now < state.good_until):
        return
    if not Forecaster.objects.filter(not_before=state.not_before).update(not_before=now + CLAIM_SECONDS):
        return
    if (size := _size()) > MOST_IN_PROCESS:
        _start_process(fingerprint)
    else:
        made = make(SECONDS_FOR_RANGES_IN_PROCESS) if size else Made(now, iter(()), None)
        store(made)
        finish(fingerprint, made, time.thread_time() - began)


def make(seconds_for_ranges: float = SECONDS_FOR_RANGES, pace: Callable[[], None] = lambda: None) -> Made:
    snapshot, now = Snapshot(), time.time()
    replay = Replay(snapshot.scene(), now)
    first_end = replay.next_end
    replay.finish(_after(SECONDS_FOR_POSITIONS, pace))
    prospects = forecast(replay, _after(seconds_for_ranges, pace)).prospects
    rows = (
        {"workload": key, "queue": row.queue, "since": row.since.timestamp(), "made": now, **found._asdict()}
        for key, found in prospects.items()
        for row in [snapshot.rows[key]]
    )
    return Made(now, rows, max(first_end, now + LEAST_GOOD_SECONDS) if first_end and prospects else None)


def store(made: Made) -> None:
    while batch := list(islice(made.rows, pruning.BATCH)):
        began = time.monotonic()
        with transaction.atomic():
            bulk.insert(Prospect, batch, replace=True)
            extend_claim()
        # SQLite has no line for its write lock: a writer that waits gets it only if it is mostly free.
        if len(batch) == pruning.BATCH:
            time.sleep(min(4 * (time.monotonic() - began), 0.2))
    pruning.delete_in_batches(Prospect.objects.filter(made__lt=made.at))


def extend_claim() -> None:
    now = time.time()
    Forecaster.objects.filter(not_before__lt=now + CLAIM_SECONDS / 2).update(not_before=now + CLAIM_SECONDS)


def finish(fingerprint: str, made: Made, worked: float) -> None:
    rested = time.time() + REST * worked
    Forecaster.objects.update(fingerprint=fingerprint, good_until=made.good_until, not_before=rested)


def _after(seconds: float, pace: Callable[[], None]) -> Stop:
    deadline = time.thread_time() + seconds

    def stop() -> bool:
        pace()
        return time.thread_time() > deadline

    return stop


def _fingerprint() -> str:
    """A digest of all that a forecast rests on."""
    facts = (
        Federation.objects.values_list("revision").get(),
        FederationStatus.objects.values_list("row_changes", "offered", "plugin_faults").get(),
        Lease.objects.values_list("round", "served").get(),
    )
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _size() -> int:
    """How many workloads a replay would have."""
    return (
        active().count() if active().filter(state=State.PENDING, reason__in=SCHEDULER_REASONS).exists() else 0
    )


def _start_process(fingerprint: str) -> None:
    command = [sys.executable, "-P", "-m", "queues.services.forecast.forecaster_process", fingerprint]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    # Nothing is written to the pipe. It closes when this process ends, and the child then ends too.
    _children.append(subprocess.Popen(command, stdin=subprocess.PIPE, env=environment))


def _child_is_at_work() -> bool:
    _children[:] = [child for child in _children if child.poll() is None]
    return bool(_children)
