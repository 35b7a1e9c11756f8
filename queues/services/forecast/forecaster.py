"""Keeping the stored prospects fresh, without slowing the leader that shares this process and database."""

import hashlib
import os
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import islice

from django.db import transaction

from queues.core.admission.reasons import State
from queues.core.forecast.prospects import forecast
from queues.core.forecast.replay import Replay, Stop
from queues.models import Federation, FederationStatus, Lease, bulk
from queues.models.forecast import Forecaster, Prospect
from queues.services.forecast.snapshot import FORECAST_REASONS, Snapshot, active
from queues.services.history import pruning

# With more workloads than this, a forecast runs in its own process, to spare the leader's memory and the GIL.
MOST_IN_PROCESS = 500
# Limits on processor time: for the replay that gives positions, and then for those that give ranges.
SECONDS_FOR_POSITIONS = 40
SECONDS_FOR_RANGES = 2
SECONDS_FOR_RANGES_IN_PROCESS = 0.2
# The pause after a forecast is this many times the processor time that it took.
REST = 12
# A worker's claim to make the next forecast lapses after this long, in case that worker has died.
CLAIM_SECONDS = 30
# An overrun alone causes a new forecast at most this often.
LEAST_GOOD_SECONDS = 30

_children: list[subprocess.Popen[bytes]] = []


def refresh() -> None:
    """Make a new forecast if something has changed or a job has overrun, and the last one's pause is over."""
    now = time.time()
    _children[:] = [child for child in _children if child.poll() is None]
    if _children:
        Forecaster.objects.filter(not_before__lt=now + CLAIM_SECONDS).update(not_before=now + CLAIM_SECONDS)
        return
    state, _ = Forecaster.objects.get_or_create(pk=1)
    # A time beyond the longest possible pause means that the clock was set back, and is ignored.
    if now < state.not_before < now + 2 * REST * SECONDS_FOR_POSITIONS:
        return
    fingerprint = _fingerprint()
    if fingerprint == state.fingerprint and (state.good_until is None or now < state.good_until):
        return
    if not Forecaster.objects.filter(not_before=state.not_before).update(not_before=now + CLAIM_SECONDS):
        return
    if not active().filter(state=State.PENDING, reason__in=FORECAST_REASONS).exists():
        pruning.delete_in_batches(Prospect.objects.all())
        Forecaster.objects.update(fingerprint=fingerprint, good_until=None, not_before=0)
    elif active().count() <= MOST_IN_PROCESS:
        make(fingerprint, SECONDS_FOR_RANGES_IN_PROCESS, began=time.thread_time())
    else:
        command = [sys.executable, "-P", "-m", "queues.services.forecast.forecaster_process", fingerprint]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        _children.append(subprocess.Popen(command, stdin=subprocess.PIPE, env=environment))


def make(
    fingerprint: str, seconds_for_ranges: float, began: float, pace: Callable[[], None] = lambda: None
) -> None:
    """Replay the scheduler and store the prospects. `began` is the `thread_time` from which the work counts."""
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
    while batch := list(islice(rows, pruning.BATCH)):
        writing = time.monotonic()
        with transaction.atomic():
            bulk.insert(Prospect, batch, replace=True)
        # Writers poll for SQLite's lock, so the leader gets it promptly only if it is free most of the time.
        if len(batch) == pruning.BATCH:
            time.sleep(min(4 * (time.monotonic() - writing), 0.2))
    pruning.delete_in_batches(Prospect.objects.filter(made__lt=now))
    Forecaster.objects.update(
        fingerprint=fingerprint,
        good_until=max(first_end, now + LEAST_GOOD_SECONDS) if first_end and prospects else None,
        not_before=time.time() + REST * (time.thread_time() - began),
    )


def _after(seconds: float, pace: Callable[[], None]) -> Stop:
    deadline = time.thread_time() + seconds

    def stop() -> bool:
        pace()
        return time.thread_time() > deadline

    return stop


def _fingerprint() -> str:
    """A digest that changes whenever any input of a forecast does."""
    facts = (
        Federation.objects.values_list("revision").get(),
        FederationStatus.objects.values_list("row_changes", "offered", "plugin_faults").get(),
        Lease.objects.values_list("round", "served").get(),
    )
    return hashlib.sha256(repr(facts).encode()).hexdigest()
