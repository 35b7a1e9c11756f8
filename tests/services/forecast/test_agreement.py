"""Positions and what-ifs, rebuilt from rows, against what the scheduler that wrote the rows then does."""

import random
import time
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from queues.core.quota import resources
from queues.models import AdmissionRecord, Federation, Lease, Queue, Workload
from queues.services.access import COMMAND_LINE
from queues.services.forecast import forecaster
from queues.services.forecast.outlook import outlooks
from queues.services.forecast.what_if import what_if
from tests import rows
from tests.core.scheduler.test_properties import CAPACITY, SIZES, random_queues
from tests.core.scheduler.test_scheduler import drain
from tests.core.simulation import Simulation, job

pytestmark = pytest.mark.django_db

ORDERS = ["round-robin", "round-robin", "strict-priority", "fair-share"]


def busy_scheduler(draw):
    """A scheduler some hours into a day that ends now, written out as the leader would."""
    now = int(time.time())
    queues = random_queues(draw, draw.choice(["priority", "fifo", "smallest"]), unit=20)
    day = Simulation(queues, CAPACITY, order=draw.choice(ORDERS))
    for number in range(30):
        size, queue = draw.choice(SIZES), draw.choice(queues).name
        each = job(f"team/j{number}-job", queue, priority=draw.randint(0, 2), service=not number, **size)
        runs = float("inf") if each.service else draw.randint(1000, 5000)
        day.submit(each, at=now - draw.randrange(100, 7000), runs=runs)
    day.run(now).scheduler.explain(now)
    write_settings(day.scheduler)
    write_workloads(day)
    return day


def write_settings(scheduler):
    federation = scheduler.federation
    Federation.objects.update(capacity=resources.to_text(federation.capacity), order=federation.order)
    Lease.objects.update(round=scheduler.round.number, served=sorted(scheduler.round.served))
    for queue in (line.queue for line in scheduler.queues.values()):
        same = {name: getattr(queue, name) for name in ("priority", "backfill_seconds", "order", "weight")}
        Queue.objects.create(name=queue.name, capacity=resources.to_text(queue.capacity), **same)


def write_workloads(day):
    scheduler = day.scheduler
    for key, each in (scheduler.jobs | day.running).items():
        size, since = resources.to_text(each.wants), each.since
        if key in scheduler.jobs:
            values = {"wants": size, "reason": scheduler.pending_reason(key).reason}
        else:
            values, since = {"charged": size, "state": "running"}, day.started(key)
        values |= {"queue": each.queue, "priority": each.priority, "service": each.service}
        row = rows.workload(key[5:-4], since=datetime.fromtimestamp(since, UTC), **values)
        if turn := scheduler.turns.get(key):
            AdmissionRecord.objects.create(uid=row.binding_uid, turn_since=turn.since, turn_round=turn.round)


@pytest.mark.parametrize("seed", range(15))
def test_a_what_if_gives_the_releases_and_reasons_that_the_change_does(seed):
    draw = random.Random(seed)
    scheduler = busy_scheduler(draw).scheduler
    queues = [line.queue for line in scheduler.queues.values()]
    changed = replace(draw.choice(queues), priority=draw.choice([0, 70, 200]), capacity={"cpu": 12})
    capacity, raised = {"cpu": draw.randint(16, 30)}, draw.choice(sorted(scheduler.jobs))
    question = {
        "queues": [{"name": changed.name, "priority": changed.priority, "capacity": {"cpu": "12m"}}],
        "federation": {"capacity": resources.to_text(capacity)},
        "priorities": {raised: 9},
    }

    answer = what_if(actor=COMMAND_LINE, question=question)

    scheduler.configure([*queues, changed], replace(scheduler.federation, capacity=capacity, size=capacity))
    scheduler.put(replace(scheduler.jobs[raised], priority=9))
    released = [release.job.key for release in drain(scheduler, time.time())]
    scheduler.explain(time.time())
    assert [entry.key for entry in answer.released] == released != []
    assert {each.key: each.reason for each in answer.waiting} == {
        k: scheduler.pending_reason(k)[0] for k in scheduler.jobs
    }


@pytest.mark.parametrize("seed", range(15))
def test_positions_are_the_order_of_release_when_jobs_end_oldest_first(seed):
    day = busy_scheduler(random.Random(seed))
    forecaster.refresh()
    found = outlooks(COMMAND_LINE, Workload.objects.all())

    # Much later, so that every first job has room saved, as the replay assumes of unknown run times.
    ending = sorted((day.started(key), key) for key, each in day.running.items() if not each.service)
    ends, released = [(day.now + 1e10, key) for _, key in ending], []
    for at, key in ends:
        day.scheduler.charge(key, None)
        for release in drain(day.scheduler, at):
            released.append(release.job.key)
            ends += [] if release.job.service else [(at + 1e10, release.job.key)]
    assert [found[key].position for key in released] == list(range(1, len(released) + 1)) != []
    assert sum(bool(each.position) for each in found.values()) == len(released)
